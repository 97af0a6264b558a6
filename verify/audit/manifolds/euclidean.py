"""Flat space: the matrix exponential, activations and Euclidean layers."""

from collections.abc import Iterator

import numpy as np

from verify.audit.declaration import Geometry, Operation, W, shared
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import Argument, Kind
from verify.audit.regions import themes
from verify.audit.regions.region import (
    Family,
    InputGenerator,
    Linear,
    Region,
    lengths_below,
    weight_regions,
)


class SquareGenerator(InputGenerator):
    def matrix(self) -> Array:
        """A matrix of the given structure and 1-norm, the norm by which scaling and squaring picks its degree."""
        matrix = self.random.standard_normal((self.size, self.size))
        match self.p["structure"]:
            case "skew":
                matrix = matrix - matrix.T
            case "symmetric":
                matrix = matrix + matrix.T
            case "triangular":
                matrix = np.triu(matrix)
            case "nilpotent":
                matrix = np.triu(matrix, 1)
            case "diagonal":
                matrix = np.diag(matrix[0])
            case "defective":
                matrix = np.triu(matrix, 1) + matrix[0, 0] * np.eye(self.size)
            case "stiff":
                matrix[0, 0] = -self.p["norm"]
                return matrix
        return np.asarray(matrix * (self.p["norm"] / (np.abs(matrix).sum(axis=0).max() or 1)))


class LayerGenerator(InputGenerator):
    def vector(self) -> Array:
        size, magnitude = self.size, self.p["magnitude"]
        signs = self.p.get("sign") or self.random.choice([-1, 1], size)
        if self.p.get("whole"):
            return np.asarray(signs * self.random.choice([0.0, 1.0, 1.0, 3.0, 6.0, 20.0], size))
        return np.asarray(signs * magnitude * self.p["spread"] ** self.random.uniform(-1, 1, size))

    def numbers(self, parameter: str, *shape: int) -> Array:
        return np.asarray(self.batch_random.uniform(-1, 1, shape) * self.p[parameter])

    def bias(self) -> Array:
        return self.numbers("bias", self.outputs)

    def shift(self) -> Array:
        return self.numbers("bias", self.size)

    def threshold(self) -> Array:
        return self.numbers("bias")

    def row(self) -> Array:
        return self.numbers("weight", self.size)

    def filter(self) -> Array:
        return self.numbers("weight", min(self.size, 3))

    def generator(self) -> Array:
        return np.asarray(self.numbers("weight", self.size, self.size) / self.size**0.5)

    def slope(self) -> Array:
        return np.array(self.p["slope"])


def square_regions(dtype: Dtype) -> list[Region]:
    top = 8 if dtype.name == "float16" else 60
    wide = (1e-2, top)
    special = {"structure": ["triangular", "nilpotent", "diagonal", "defective"], "norm": wide}
    stiff = {"structure": "stiff", "norm": (10, 1e4)}
    return [
        Region("typical", themes.ORDINARY, "norms near 1", {"structure": "general", "norm": (0.8, 3)}, sizes=(3, 2, 4)),
        Region("zero", themes.ZERO, "the zero matrix", {"norm": 0.0}, effort=0.3),
        Region("tiny", themes.SMALL, "very small norms", {"norm": lengths_below(0.05, dtype)}),
        Region("bands", themes.BAND, "every band of norms", {"norm": wide}, effort=2),
        Region("skew", themes.BAND, "skew-symmetric, in every band", {"structure": "skew", "norm": wide}, effort=2),
        Region(
            "symmetric", themes.BAND, "symmetric, in every band", {"structure": "symmetric", "norm": wide}, effort=2
        ),
        Region("triangular", themes.TIES, "triangular, nilpotent, diagonal and defective matrices", special, effort=2),
        Region("stiff", themes.SCALE, "one very negative diagonal entry", stiff),
        Region("one-dimension", themes.SHAPE, "1×1 matrices", {"norm": wide}, sizes=(1,), effort=0.5),
        Region("high-dimension", themes.SHAPE, "8×8 to 32×32 matrices", sizes=(8, 16, 32), effort=0.4),
    ]


def layer_regions(dtype: Dtype) -> list[Region]:
    typical = {"magnitude": (0.4, 1.2), "spread": 1.6, "weight": (0.5, 1.2), "bias": (0.2, 1), "slope": (0.05, 1.5)}
    tail = {"magnitude": [Linear(3, 25), (25, 1000)], "spread": 1.05}
    slopes = {"slope": [0.0, 1.0, -0.5, 20.0]}
    return [
        Region("typical", themes.ORDINARY, "entries near 1, of either sign", typical, sizes=(3, 2, 5)),
        Region("zero", themes.ZERO, "the zero vector", {"magnitude": 0.0}, effort=0.4),
        Region("tiny", themes.SMALL, "very small entries", {"magnitude": lengths_below(0.05, dtype)}),
        Region("bands", themes.BAND, "every band of magnitudes", {"magnitude": (0.03, 100), "spread": 1.2}, effort=3),
        Region("whole", themes.WHOLE, "whole numbers, where kinks and switches lie", {"whole": True}),
        Region("positive-tail", themes.FAR, "entries from 3 to 1000", {**tail, "sign": 1}, effort=1.5),
        Region("negative-tail", themes.FAR, "entries from −3 to −1000", {**tail, "sign": -1}, effort=1.5),
        Region("huge", themes.SCALE, "very large entries", {"magnitude": (100, max(dtype.smallest**-0.6, 200))}),
        Region("unequal", themes.SCALE, "entries of unlike size", {"spread": (5, max(dtype.eps**-0.4, 10))}),
        *weight_regions(dtype),
        Region("slopes", themes.STRUCTURED, "slopes of 0, 1, below 0 and far above 1", slopes, ("slope",)),
        Region("one-dimension", themes.SHAPE, "dimension 1", {"magnitude": (0.1, 10)}, sizes=(1,)),
        Region("high-dimension", themes.SHAPE, "dimensions 16, 64 and 300", sizes=(16, 64, 300), effort=0.4),
    ]


SQUARE = Family("square matrices", SquareGenerator, square_regions, batches=8)
LAYERS = Family("Euclidean layers", LayerGenerator, layer_regions, batches=8)

ACTIVATIONS = {
    "relu": "max(x, 0)",
    "leaky_relu": "max(x, x/100)",
    "elu": "x, or eˣ − 1 below 0",
    "selu": "1.0507… times x, or times 1.6732…(eˣ − 1) below 0",
    "softplus": "log(1 + eˣ)",
    "softsign": "x/(1 + abs(x))",
    "sigmoid": "1/(1 + e⁻ˣ)",
    "log_sigmoid": "−log(1 + e⁻ˣ)",
    "tanh": "tanh x",
    "gelu": "x Φ(x)",
    "gelu_tanh": "x (1 + tanh(√(2/π)(x + 0.044715 x³)))/2",
    "silu": "x sigmoid(x)",
    "mish": "x tanh(softplus(x))",
    "hardtanh": "x clipped to [−1, 1]",
    "softmax": "eˣ/Σeˣ",
    "log_softmax": "x − log Σeˣ",
}


def _layers() -> Iterator[Operation]:
    def layer(name: str, meaning: str, *weights: Argument, max_size: int = 300) -> Operation:
        signature = (*weights, Argument("x", Kind.VECTOR, "vector"))
        return Operation(f"layer.{name}", signature, Kind.VECTOR, LAYERS, meaning, max_size=max_size)

    threshold = shared("b", Kind.SCALAR, "threshold")
    u, v = shared("U", Kind.VECTOR, "row"), shared("V", Kind.VECTOR, "row")
    generator, shift = shared("A", Kind.MATRIX, "generator"), shared("b", Kind.VECTOR, "shift")
    for name, meaning in ACTIVATIONS.items():
        yield layer(name, meaning)
    yield layer("prelu", "x, or a x below 0", shared("a", Kind.SCALAR, "slope"))
    yield layer("dense", "W x + b; W is (out, in)", W, shared("b", Kind.VECTOR, "bias"))
    yield layer("conv1d", "numpy.convolve(w, x) + b", shared("w", Kind.VECTOR, "filter"), threshold)
    yield layer("residual", "x + V relu(U·x + b)", u, threshold, v)
    yield layer("exp_dense", "expm(A) x + b", generator, shift, max_size=16)


OPERATIONS = [
    Operation("matrix.expm", (Argument("A", Kind.MATRIX, "matrix"),), Kind.MATRIX, SQUARE, "matrix exponential"),
    *_layers(),
]
GEOMETRIES: dict[str, Geometry] = {}
