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


def is_reference(subject: object) -> bool:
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

    def chain(self, x: Signal, *parts: object) -> Signal:
        for part in parts:
            x = x if part is None else self.read(part, x)
        return x

    @staticmethod
    def dense(builder: Builder, x: Signal, *weights: object) -> Signal:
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
        return self.label(name).layer("radial", [x], x.shape, expression=profile)

    def spectral(self, name: str, function: Expression, base: Any, x: Signal) -> Signal:
        """A function of each eigenvalue, relative to a positive definite base point."""
        base = (np.asarray(base) + np.transpose(base)) / 2
        source = self.label(name).value(x)
        return self.builder.add("spectral", [source], [base.size], expression=function, base=base)

    def spd_log(self, base: Any, x: Signal) -> Signal:
        """`pack` after Log."""
        rows, columns = np.triu_indices(len(base))
        upper = Signal(self.spectral("Log", ("log", X), base, x).wires[rows * len(base) + columns])
        return pointwise.scale(self.label("pack"), upper, np.where(rows == columns, 1, math.sqrt(2)))

    def spd_exp(self, base: Any, v: Signal) -> Signal:
        """Exp after `unpack`."""
        rows, columns = np.triu_indices(len(base))
        if v.wires.size != len(rows):
            raise ValueError(f"{v.wires.size} numbers do not fill the upper triangle of the target's matrices")
        weights = pointwise.reciprocal(np.where(rows == columns, 1, math.sqrt(2)))
        entries, places = pointwise.scale(self.label("unpack"), v, weights), np.zeros(np.shape(base), int)
        places[rows, columns] = places[columns, rows] = np.arange(len(rows))
        return self.spectral("Exp", ("exp", X), base, self.builder.settle(Signal(entries.wires[places])))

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

    def read(self, part: object, x: Signal) -> Signal:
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
                return self.spd_exp(part.target, self.read(part.network, self.spd_log(part.source, x)))
            case reference.BiMapNetwork():
                for weight in map(np.asarray, part.weights):
                    square = x.reshape(weight.shape[1], -1)
                    x = operations.matmul(
                        self.builder, operations.matmul(self.label("BiMap"), weight, square), weight.T
                    )
                    x = self.spectral("ReEig", ("max", X, number(part.floor)), np.eye(len(weight)), x)
                return self.spectral("LogEig", ("log", X), np.eye(len(part.weights[-1])), x)
        return self.function(part, x)

    def function(self, part: Any, x: Signal) -> Signal:
        name = getattr(part, "__name__", type(part).__name__)
        if name in PARAMETER_COUNTS and 0 in PARAMETER_COUNTS[name] and part is getattr(reference.layer, name, None):
            return self.read(reference.Activation(name), x)
        if part in (reference.layer.softmax, reference.layer.log_softmax):
            return operations.blockwise(self.label(name), name, x, [-1])
        with np.errstate(all="ignore"):
            return self.label(name).unknown(name, [x], [np.size(part(np.zeros((1, x.wires.size))))])


def _flat_call(network: Any, rows: Any) -> Any:
    takes_matrices = isinstance(network, reference.SPDNetwork | reference.BiMapNetwork)
    side = math.isqrt(rows.shape[1])
    return np.reshape(network(rows.reshape(-1, side, side) if takes_matrices else rows), (len(rows), -1))


def _run(network: Any, rows: Any, dtype: str) -> Any:
    return None if dtype == "bfloat16" else np.asarray(_flat_call(network, rows.astype(dtype)), np.float64)


def _observe(network: object, output: Signal | None, rows: Floats) -> list[Observation]:
    """A network shows nothing but its output."""
    if output is None:
        return []
    return [
        Observation(np.arange(rows.shape[1]), rows),
        Observation(output.wires.ravel(), _flat_call(network, rows)),
    ]


def _own_spaces(network: object, inputs: int, outputs: int) -> dict[str, str]:
    """The `domain` and the `space` that a network between manifolds is made for, as users would type them."""
    if isinstance(network, reference.HyperbolicNetwork | reference.MobiusNetwork):
        return {name: f"ball({size}, c={number(network.c)})" for name, size in (("domain", inputs), ("space", outputs))}
    if isinstance(network, reference.SPDNetwork | reference.BiMapNetwork):
        kind = "spd" if isinstance(network, reference.SPDNetwork) else "sym"
        return {"domain": f"spd({math.isqrt(inputs)})", "space": f"{kind}({math.isqrt(outputs)})"}
    return {}


def read_reference(network: object, request: Request) -> Graph:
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
    spaces = _own_spaces(network, int(inputs), output.wires.size)
    return reader.builder.graph([output], shape, observe, run=partial(_run, network), **spaces)
