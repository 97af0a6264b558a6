"""The NumPy reference networks as layer graphs."""

import math
from dataclasses import fields, is_dataclass
from functools import partial
from typing import Any

import numpy as np

from verify import reference
from verify.errors import InputError
from verify.kernel.expressions import Expression, variable
from verify.maps.agreement import Observation
from verify.maps.graph import Graph
from verify.maps.models import operations, pointwise
from verify.maps.models.builder import Builder, Signal
from verify.maps.models.ends import Request
from verify.maps.models.pointwise import X, number
from verify.maps.numeric import Floats
from verify.reference.activation import PARAMETER_COUNTS

BALL_NOTE = "The network is defined on the open ball only, so a proof needs a domain inside it."


def is_reference(subject: Any) -> bool:
    """Whether it computes what a reference network does, which a subclass with a `__call__` of its own need not."""
    if not (is_dataclass(subject) and callable(subject)):
        return False
    return getattr(type(subject).__call__, "__module__", "").startswith(f"{reference.__name__}.")


def _inputs(part: Any) -> int | None:
    """The input's length, from the first weights."""
    if isinstance(part, reference.Affine):
        return part.inputs
    if isinstance(part, reference.ConvNet):
        return part.output.inputs - sum(len(taps) - 1 for taps in part.filters)
    if isinstance(part, reference.SPDNetwork | reference.BiMapNetwork):
        return int(np.shape(part.source if isinstance(part, reference.SPDNetwork) else part.weights[0])[-1] ** 2)
    if isinstance(part, reference.Model) and isinstance(part.feature, reference.Skip):
        return _inputs(part.feature)
    if isinstance(part, np.ndarray):
        return int(part.shape[-1])
    inner = [getattr(part, item.name) for item in fields(part)] if is_reference(part) else part
    return next(filter(None, map(_inputs, inner)), None) if isinstance(inner, list | tuple) else None


def _activation(activation: reference.Activation) -> Expression:
    if activation.slopes is not None and activation.name != "relu":
        return "prelu", X, *map(number, activation.slopes)
    return activation.name.replace("log_sigmoid", "logsigmoid"), X


class _Reader:
    def __init__(self, inputs: int) -> None:
        self.builder = Builder(inputs)
        self.count = 0

    def label(self, kind: str) -> Builder:
        self.count += 1
        self.builder.name, self.builder.kind = f"layer {self.count}", kind
        return self.builder

    def chain(self, x: Signal, *parts: Any) -> Signal:
        for part in parts:
            x = x if part is None else self.read(part, x)
        return x

    @staticmethod
    def dense(builder: Builder, x: Signal, *weights: Any) -> Signal:
        """A matrix, and a bias if one is given, that training may choose freely."""
        own = [np.array(array) for array in weights]
        builder.parameters, builder.trained = [*builder.parameters, *own], True
        y = operations.linear(builder, x, *own)
        builder.trained = False
        return y

    def radial(self, name: str, c: float, x: Signal) -> Signal:
        """Exp or Log at the origin of the ball."""
        root = "sqrt", number(c)
        profile = "/", ("tanh" if name == "Exp" else "atanh", ("*", root, X)), root
        self.builder.note(BALL_NOTE)
        return self.label(name).layer("radial", [x], x.shape, expression=profile)

    def mobius(self, layer: reference.Affine, c: float, x: Signal) -> Signal:
        """(W ⊗ x) ⊕ b."""
        tangent = self.radial("Log", c, x)
        y = self.radial("Exp", c, operations.linear(self.label("linear"), tangent, layer.weight))
        if not layer.bias.any():
            return y
        xs, bs, curvature = [variable(k) for k in range(layer.outputs)], list(map(number, layer.bias)), number(c)
        xx, xb, bb = (
            ("+", *(("*", curvature, *pair) for pair in zip(*two, strict=True)))
            for two in ((xs, xs), (xs, bs), (bs, bs))
        )
        left, right, below = ("+", "1", xb, xb, bb), ("+", "1", ("*", "-1", xx)), ("+", "1", xb, xb, ("*", xx, bb))
        sums = [("/", ("+", ("*", left, a), ("*", right, b)), below) for a, b in zip(xs, bs, strict=True)]
        return self.label("Möbius bias").layer("formula", [y], y.shape, expressions=sums)

    def read(self, part: Any, x: Signal) -> Signal:
        if not is_reference(part):
            return self.function(part, x)
        match part:
            case reference.Affine():
                return self.dense(self.label("affine"), x, part.weight, part.bias)
            case reference.Activation():
                return pointwise.apply(self.label(part.name), _activation(part), x)
            case reference.FeedForward():
                return self.chain(x, *(item for layer in part.hidden for item in (layer, part.activation)), part.output)
            case reference.RandomFeatures():
                for layer in part.layers:  # drawn once, and never trained
                    x = self.read(part.activation, operations.linear(self.label("affine"), x, layer.weight, layer.bias))
                return x
            case reference.ExpLayers():
                for generator, bias in zip(part.generators, part.biases, strict=True):
                    weights = {"generator": np.asarray(generator), "bias": np.broadcast_to(bias, x.shape)}
                    x = self.read(
                        part.activation, self.label("exp_affine").layer("exp_affine", [x], x.shape, **weights)
                    )
                return x
            case reference.ConvNet():
                for taps, bias in zip(part.filters, part.biases, strict=True):
                    window = operations.Window([len(taps)], pads=[len(taps) - 1] * 2)
                    y = operations.conv(
                        self.label("conv"), x.reshape(1, 1, -1), np.flip(taps)[None, None], None, window, 1
                    )
                    x = self.read(
                        reference.Activation("relu"), pointwise.scale(self.builder, y.reshape(-1), 1, np.negative(bias))
                    )
                return self.read(part.output, x)
            case reference.ResidualBlock():
                neuron = self.dense(self.label("residual block"), x, np.reshape(part.u, (1, -1)), np.ravel(part.b))
                step = self.dense(
                    self.builder, pointwise.apply(self.builder, ("relu", X), neuron), np.reshape(part.v, (-1, 1))
                )
                return self.builder.layer("add", [x, step], x.shape)
            case reference.ResNet():
                return self.chain(x, *part.blocks, part.output)
            case reference.Skip():
                features = self.read(part.features, x)
                return self.label("skip").layer("concat", [x, features], [x.wires.size + features.wires.size])
            case reference.Model():
                return self.chain(x, part.feature, part.network, part.readout)
            case reference.SoftClassifier():
                return self.chain(x, part.network, reference.Activation("sigmoid"))
            case reference.HardClassifier():
                soft = self.read(part.soft, x)
                return self.label("threshold").unknown("threshold", [soft], soft.shape)
            case reference.HyperbolicNetwork():
                return self.radial("Exp", part.c, self.read(part.network, self.radial("Log", part.c, x)))
            case reference.MobiusNetwork():
                for layer in part.layers[:-1]:
                    x = self.read(reference.HyperbolicNetwork(part.activation, part.c), self.mobius(layer, part.c, x))
                return self.mobius(part.layers[-1], part.c, x)
            case reference.SPDNetwork():
                side = len(part.source)
                y = self.read(part.network, self.label("Log").unknown("spd.log", [x], [side * (side + 1) // 2]))
                return self.label("Exp").unknown("spd.exp", [y], [np.size(part.target)])
            case reference.BiMapNetwork():
                return self.label("BiMap").unknown("spd.reeig", [x], [len(part.weights[-1]) ** 2])
        return self.function(part, x)

    def function(self, part: Any, x: Signal) -> Signal:
        name = getattr(part, "__name__", type(part).__name__)
        if name in PARAMETER_COUNTS and 0 in PARAMETER_COUNTS[name] and part is getattr(reference.layer, name, None):
            return self.read(reference.Activation(name), x)
        if part in (reference.layer.softmax, reference.layer.log_softmax):
            return operations.blockwise(self.label(name), name, x, [-1])
        with np.errstate(all="ignore"):
            return self.label(name).unknown(name, [x], [np.size(part(np.zeros((1, x.wires.size))))])


def _run(network: Any, rows: Any, dtype: str) -> Any:
    return None if dtype == "bfloat16" else np.asarray(network(rows.astype(dtype)), np.float64)


def _observe(network: Any, output: Signal | None, rows: Floats) -> list[Observation]:
    """A network shows nothing but its output."""
    if output is None:
        return []
    return [
        Observation(np.arange(rows.shape[1]), rows),
        Observation(output.wires.ravel(), network(rows).reshape(len(rows), -1)),
    ]


def read_reference(network: Any, request: Request) -> Graph:
    """A part that is a plain function, such as a user's own feature map, becomes an unknown layer."""
    shape = request.shape or (None if _inputs(network) else request.domain_shape)
    inputs = math.prod(shape) if shape else _inputs(network) or isinstance(network, reference.Activation)
    if not inputs:
        raise InputError("cannot tell the length of the network's input; give it, as input_shape=(3,)")
    reader = _Reader(int(inputs))
    try:
        output = reader.read(network, reader.builder.input)
    except ValueError as error:
        raise InputError(f"{reader.builder.name} ({reader.builder.kind}): {error}") from error
    request.picked([output], "the network")
    observe = partial(_observe, network, None if reader.builder.follows_unknown(output) else output)
    return reader.builder.graph([output], shape, observe, run=partial(_run, network))
