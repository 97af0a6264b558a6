"""Our own NumPy reference."""

from verify.reference import OPERATIONS

DTYPES = ["float64", "float32", "float16"]
OPS = {name: function for name, function in OPERATIONS.items() if not name.startswith(("circle.", "torus."))}
