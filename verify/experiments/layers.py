"""Trainable layers with their gradients, for several independent runs at once.

Values are indexed [run, feature, sample], and each array of weights has the run as its first axis.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

Array = NDArray[Any]

# From the gradient of the output: that of the input, unless the second argument waives it, and those of the weights.
Pullback = Callable[[Array, bool], tuple[Any, list[Array]]]

NORMAL_SPREAD = 0.05


class Trainable(Protocol):
    def initial(self, generator: np.random.Generator) -> list[Array]:
        """One run's weights at the start."""

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]: ...


def _product(matrix: Array, x: Array) -> Array:
    # BLAS is slow at outer products.
    return np.asarray(matrix * x if matrix.shape[-1] == 1 else matrix @ x)


def _affine(matrix: Array, bias: Array, x: Array) -> tuple[Array, Pullback]:
    def pullback(dy: Array, to_input: bool) -> tuple[object, list[Array]]:
        ones = np.ones((dy.shape[-1], 1), dy.dtype)
        return _product(matrix.mT, dy) if to_input else None, [dy @ x.mT, dy @ ones]

    y = _product(matrix, x)
    y += bias
    return y, pullback


def _glorot(generator: np.random.Generator, outputs: int, inputs: int) -> Array:
    return np.asarray(generator.uniform(-1, 1, (outputs, inputs)) * np.sqrt(6 / (inputs + outputs)))


@dataclass(frozen=True)
class Affine:
    """x -> Wx + b. `glorot` and `identity` start the bias at 0; `bias` is added to its start."""

    inputs: int
    outputs: int
    start: Literal["glorot", "normal", "identity"]
    bias: float = 0.0

    def initial(self, generator: np.random.Generator) -> list[Array]:
        shape, bias = (self.outputs, self.inputs), np.full((self.outputs, 1), self.bias)
        if self.start == "normal":
            return [generator.normal(0, NORMAL_SPREAD, shape), generator.normal(bias, NORMAL_SPREAD)]
        return [_glorot(generator, *shape) if self.start == "glorot" else np.eye(*shape), bias]

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]:
        return _affine(weights[0], weights[1], x)


@dataclass(frozen=True)
class ExpAffine:
    """x -> exp(A)x + b, starting at the identity."""

    width: int

    def initial(self, generator: np.random.Generator) -> list[Array]:
        return [np.zeros((self.width, self.width)), np.zeros((self.width, 1))]

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]:
        generator, bias = weights
        matrix = expm(generator) if self.width > 1 else np.exp(generator)
        y, through_affine = _affine(matrix, bias, x)

        def pullback(dy: Array, to_input: bool) -> tuple[object, list[Array]]:
            dx, (d_matrix, d_bias) = through_affine(dy, to_input)
            return dx, [self._through_exp(generator, d_matrix) if self.width > 1 else matrix * d_matrix, d_bias]

        return y, pullback

    def _through_exp(self, generator: Array, gradient: Array) -> Array:
        """The adjoint of exp's derivative at A, applied to G, is the upper right block of exp([[Aᵀ, G], [0, Aᵀ]])."""
        n = self.width
        block = np.zeros((len(generator), 2 * n, 2 * n), generator.dtype)
        block[:, :n, :n] = block[:, n:, n:] = generator.mT
        block[:, :n, n:] = gradient
        return np.asarray(expm(block)[:, :n, n:])


class Standardise:
    """A fixed map that gives each feature of `x` mean 0 and variance 1, but stretches none by more than 20.

    An affine layer after it can express just what it could alone, and trains in far fewer steps.
    """

    def __init__(self, x: Array) -> None:
        self.mean, self.factor = x.mean(axis=-1, keepdims=True), 1 / np.maximum(x.std(axis=-1, keepdims=True), 0.05)

    def initial(self, generator: np.random.Generator) -> list[Array]:
        return []

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]:
        return (x - self.mean) * self.factor, lambda dy, _: (dy * self.factor, [])


@dataclass(frozen=True)
class Rectifier:
    """max(x, slope × x) for a slope below 1: ReLU, or a PReLU that keeps its slope."""

    slope: float = 0.0

    def initial(self, generator: np.random.Generator) -> list[Array]:
        return []

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]:
        derivative = (x > 0).astype(x.dtype)
        if self.slope:
            derivative = np.maximum(derivative, self.slope)
        return x * derivative, lambda dy, _: (dy * derivative, [])


@dataclass(frozen=True)
class ResidualBlock:
    """x -> x + V relu(U·x + b), with one neuron."""

    width: int

    def initial(self, generator: np.random.Generator) -> list[Array]:
        return [_glorot(generator, 1, self.width), np.zeros((1, 1)), _glorot(generator, self.width, 1)]

    def apply(self, weights: Sequence[Array], x: Array) -> tuple[Array, Pullback]:
        u, bias, v = weights
        before, through_affine = _affine(u, bias, x)
        neuron = np.maximum(before, 0)

        def pullback(dy: Array, to_input: bool) -> tuple[object, list[Array]]:
            dx, gradients = through_affine((v.mT @ dy) * (before > 0), True)
            return dx + dy, [*gradients, dy @ neuron.mT]

        return x + v * neuron, pullback
