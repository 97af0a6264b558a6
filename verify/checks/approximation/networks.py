"""The networks that are built here. Weights are floats, or fractions in the exact constructions."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from verify.kernel.expressions import Expression
from verify.maps.numeric import Floats, evaluate
from verify.reference.activation import Activation
from verify.reference.convolutional import ConvNet
from verify.reference.feedforward import Affine, FeedForward
from verify.reference.resnet import ResidualBlock, ResNet

RELU = ("relu", "x1")
ROUNDOFF = 2.0**-53


def _statement(layer: Affine) -> dict[str, object]:
    return {"weight": layer.weight, "bias": layer.bias}


def _in_floats(layer: Affine) -> Affine:
    return Affine(layer.weight.astype(float), layer.bias.astype(float))


@dataclass(frozen=True, eq=False)
class Shallow:
    """x ↦ output(σ(hidden(x)))."""

    activation: Expression
    hidden: Affine
    output: Affine

    def __call__(self, x: Floats) -> Floats:
        return _in_floats(self.output)(evaluate(self.activation, [_in_floats(self.hidden)(x)]))

    def statement(self) -> dict[str, Any]:
        layers = [_statement(self.hidden), _statement(self.output)]
        return {"family": "shallow", "activation": self.activation, "layers": layers}


@dataclass(frozen=True, eq=False)
class Narrow:
    """Affine maps, with ReLU after each but the last."""

    layers: tuple[Affine, ...]

    def __call__(self, x: Floats) -> Floats:
        *hidden, output = map(_in_floats, self.layers)
        return FeedForward(tuple(hidden), output, Activation("relu"))(x)

    def statement(self) -> dict[str, Any]:
        return {"family": "narrow", "width": self.layers[0].outputs, "layers": list(map(_statement, self.layers))}


@dataclass(frozen=True, eq=False)
class Convolutional(ConvNet):
    def statement(self) -> dict[str, Any]:
        filters, biases = np.array(self.filters), np.concatenate(self.biases)
        return {"family": "cnn", "filters": filters, "biases": biases, "output": _statement(self.output)}


@dataclass(frozen=True, eq=False)
class Residual:
    """Blocks z ↦ z + v relu(u·z + b), one in each row, and a linear map. Zeros pad the input to the state's width."""

    inputs: int
    u: NDArray[Any]
    b: NDArray[Any]
    v: NDArray[Any]
    output: NDArray[Any]

    @property
    def padding(self) -> int:
        return int(self.u.shape[1] - self.inputs)

    def __call__(self, x: Floats) -> Floats:
        blocks = map(ResidualBlock, self.u.astype(float), self.b.astype(float), self.v.astype(float))
        network = ResNet(tuple(blocks), Affine(self.output.astype(float), np.zeros(len(self.output))))
        return network(np.pad(x, [(0, 0), (0, self.padding)]))

    def statement(self) -> dict[str, Any]:
        return {"family": "resnet", "u": self.u, "b": self.b, "v": self.v, "output": self.output}


Network: TypeAlias = Shallow | Narrow | Convolutional | Residual
