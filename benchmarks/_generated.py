"""Seeded small networks and formulas, with degenerate weights among them, as plain data.

A network is a list of ("affine", W, b), ("activation", name), ("residual", network) and ("skip", network).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.maps.formula import read_formula
from verify.maps.graph import Graph, ModelLayer, activation, affine

Network = list[tuple[Any, ...]]

PIECEWISE = ("relu(x)", "relu(x)", "leaky_relu(x, 0.25)", "abs(x)", "hardtanh(x)")
SMOOTH = ("tanh(x)", "sigmoid(x)", "softplus(x)", "elu(x)", "gelu(x)", "silu(x)")
TERMS = ("x", "x^2", "x^3", "sin(x)", "tanh(x)", "exp(x)", "atan(x)", "relu(x)", "abs(x)", "softplus(x)", "gelu(x)")


@dataclass(frozen=True)
class Sample:
    """A network or a formula in one variable, on R^inputs or on [-radius, radius]^inputs."""

    inputs: int
    radius: int | None
    network: Network
    formula: str | None = None

    @property
    def domain(self) -> tuple[str, ...]:
        return (f"[-{self.radius},{self.radius}]" if self.radius else "(-inf,inf)",) * self.inputs

    def graph(self) -> Graph:
        if self.formula:
            return Graph.of_formula(read_formula(self.formula))
        layers: list[ModelLayer] = []

        def extend(network: Network) -> None:
            for kind, *parts in network:
                start = len(layers)
                if kind == "affine":
                    layers.append(affine(*parts))
                elif kind == "activation":
                    layers.append(activation(read_formula(parts[0]).outputs[0]))
                else:
                    extend(parts[0])
                    layers.append(ModelLayer("add" if kind == "residual" else "concat", sources=(start, len(layers))))

        extend(self.network)
        return Graph.chain(self.inputs, layers)


def _affine(rng: np.random.Generator, rows: int, columns: int) -> tuple[Any, ...]:
    if rng.random() < 0.4:
        weight, bias = (rng.integers(-2, 3, shape).astype(np.float32) for shape in ((rows, columns), rows))
    else:
        weight, bias = (rng.standard_normal(shape, dtype=np.float32) for shape in ((rows, columns), rows))
    flaw = rng.choice(["zero row", "repeated column", "one ulp from singular", "no bias", *["none"] * 6])
    if flaw == "zero row":
        weight[rng.integers(rows)] = 0
    if flaw in ("repeated column", "one ulp from singular"):
        weight[:, -1] = weight[:, 0]
    if flaw == "one ulp from singular" and weight[0, -1]:
        weight[0, -1] = np.nextafter(weight[0, -1], np.float32(np.inf))
    return "affine", weight, bias * (flaw != "no bias")


def _network(rng: np.random.Generator, inputs: int) -> Network:
    name = "activation", str(rng.choice(PIECEWISE if rng.random() < 0.6 else SMOOTH))
    # The brute force visits every pair of cells, so three inputs get fewer units.
    hidden = inputs + int(rng.integers(0, 4 if inputs < 3 else 2))
    match rng.integers(6 if inputs < 3 else 5):
        case 0:
            return [_affine(rng, int(rng.integers(1, 4 * inputs + 1 if inputs < 3 else 7)), inputs), name]
        case 1:
            return [layer for _ in range(2) for layer in (_affine(rng, inputs, inputs), name)]
        case 2:
            return [
                _affine(rng, hidden, inputs),
                name,
                _affine(rng, int(rng.integers(max(inputs - 1, 1), hidden + 2)), hidden),
            ]
        case 3:
            units = int(rng.integers(1, 4))
            return [("residual", [_affine(rng, units, inputs), name, _affine(rng, inputs, units)])]
        case 4:
            return [
                ("skip", [_affine(rng, 2, inputs), name]),
                _affine(rng, inputs + int(rng.integers(1, 4)), inputs + 2),
            ]
    return [_affine(rng, inputs + 1, inputs), name, _affine(rng, inputs + 2, inputs + 1), name]


def generate(seed: int) -> Sample:
    """One in five is a formula."""
    rng = np.random.default_rng(seed)
    radius = [None, None, 1, 3][rng.integers(4)]
    if seed % 5 == 0:
        terms = rng.choice(TERMS, rng.integers(1, 4), replace=False)
        return Sample(1, radius, [], " + ".join(f"{rng.choice([-2, -1, -0.5, 0.5, 1, 2, 3])}*{term}" for term in terms))
    inputs = int(rng.choice([1, 2, 2, 3]))
    return Sample(inputs, radius, _network(rng, inputs))
