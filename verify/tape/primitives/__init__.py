"""The exact meaning of each operator, in balls. One table serves torch and JAX.

To add an operator, write one function in the file of its subject, under `@primitive` with its names. An operator that
is missing is replayed through torch's own definition of it, and without one its samples are not judged.
"""

from verify.tape.primitives import convolutions, elementwise, indexing, linear_algebra, products, reductions
from verify.tape.primitives.table import TABLE, Binding, bind

__all__ = ["KNOWN", "Binding", "bind"]

SUBJECTS = convolutions, elementwise, indexing, linear_algebra, products, reductions
KNOWN = frozenset(TABLE)
