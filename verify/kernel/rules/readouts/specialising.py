"""A wired core is dense if some of its weights can be set so that what remains is one dense hidden layer.

Most layers only hand numbers on, as a small signal on top of a constant; those numbers are their cargo. A piece of
cargo is the core's input, or what one head is to output. docs/rules/cores.md has the argument for each operation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, subexpressions
from verify.kernel.graph import Layer, positions
from verify.kernel.layers.pieces import MAX_PIECES, pieces
from verify.kernel.numbers import integer
from verify.kernel.rejection import Rejected, require
from verify.kernel.rules.readouts.universality import DENSE_CORE, require_passes
from verify.kernel.rules.readouts.wiring import MATRICES, NORMS, Wiring, read_wiring

INPUT = 0  # as cargo; any other cargo is named by the dense layer at which its head ends


class Form(Enum):
    RAW = auto()  # the input, plus a constant
    PICTURE = auto()  # in some channels, a small injective affine image of the input on top of one constant
    SMALL = auto()  # the cargo, shrunk, on top of one constant for all coordinates
    UNITS = auto()  # the units of a hidden layer, of which the cargo is an affine function
    UNKNOWN = auto()


@dataclass(frozen=True)
class Signal:
    """What a value holds. Its constant is `movable` if we may choose it, and `nonzero` if we can keep it from 0."""

    form: Form
    cargo: frozenset[int] = frozenset()
    movable: bool = False
    nonzero: bool = False
    channels: int = 0  # of a picture, how many are in use
    shape: tuple[int, ...] = ()  # of a picture
    homogeneous: bool = False  # whether units can be shrunk without changing what they compute

    @property
    def is_constant(self) -> bool:
        return self.form is Form.SMALL and not self.cargo


UNKNOWN = Signal(Form.UNKNOWN)


def is_homogeneous(activation: Expression, context: Context) -> bool:
    """Whether σ(tx) = tσ(x) for every t > 0, as it is made of half-lines that meet at the origin."""
    context.spend(MAX_PIECES**2 * sum(map(len, subexpressions(activation))))
    try:
        return all(intercept == 0 for _, intercept in pieces(activation).lines)
    except Rejected:
        return False


def _taps_needed(layer: Layer, context: Context) -> Iterator[int]:
    """For each axis, the fewest neighbouring taps that together meet every input; rejects if all of them do not."""
    places = positions(layer.fields, layer["kernel"])
    pads_before = layer["pads"][: len(places)]
    axes = layer["shape"][1:], places, layer["kernel"], layer["strides"], layer["dilations"], pads_before
    for length, count, kernel, stride, dilation, pad in zip(*axes, strict=True):
        context.spend(kernel**3 * count + kernel**2 * length)
        met = [{place * stride + tap * dilation - pad for place in range(count)} for tap in range(kernel)]
        runs = (met[first:stop] for stop in range(kernel + 1) for first in range(stop))
        enough = [len(run) for run in runs if set(range(length)) <= set().union(*run)]
        require(bool(enough), "a convolution skips some of its input")
        yield min(enough)


class Setting:
    """The weights that the evidence describes, followed through the core.

    `carry` gives the cargo of each matrix that is not set to zero. `work` gives, for each activation whose layer
    approximates, the cargo that it makes.
    """

    def __init__(self, wiring: Wiring, evidence: Evidence, context: Context) -> None:
        self.wiring, self.layers, self.context = wiring, wiring.layers, context
        self.carry, self.work = (self.read_cargo(evidence[name]) for name in ("carry", "work"))
        self.has_norm = any(layer.op in NORMS for layer in self.layers.values())
        self.lacks_a_bias = any(layer.op == "dense" and not layer["bias"] for layer in self.layers.values())
        self.lemmas: list[dict[str, Any]] = []
        self.signals = [Signal(Form.RAW, frozenset([INPUT]))]
        for value in self.layers:
            self.signals.append(self.works(value) if value in self.work else self.follow(value))

    def read_cargo(self, items: Any) -> dict[int, frozenset[int]]:
        self.context.spend(100 * sum(len(item["cargo"]) for item in items))
        last = self.wiring.last
        return {
            integer(item["layer"], 1, last): frozenset(integer(k, 0, last) for k in item["cargo"]) for item in items
        }

    def count(self, cargo: frozenset[int]) -> int:
        return sum(self.wiring.inputs if piece == INPUT else self.layers[piece].size for piece in cargo)

    def follow(self, value: int) -> Signal:
        layer = self.layers[value]
        if layer.op in MATRICES:
            return self.dense(value) if layer.op == "dense" else self.conv(value)
        first, *others = (self.handed_on(source) for source in layer.sources)
        if layer.op == "gain":
            movable = first.movable or layer["bias"] or (layer["weight"] and first.nonzero)
            return replace(first, movable=movable, nonzero=first.nonzero or movable)
        if layer.op == "activation" and first.movable and first.form in (Form.SMALL, Form.PICTURE):
            return replace(first, movable=False, nonzero=True)
        if layer.op in NORMS and (first.form is Form.SMALL or (first.homogeneous and not self.lacks_a_bias)):
            return replace(first, movable=False, nonzero=first.nonzero and layer.op == "rms_norm")
        if layer.op in ("add", "multiply"):
            main, side = (others[0], first) if first.is_constant else (first, others[0])
            return self.added(main, side) if layer.op == "add" else self.gated(main, side)
        return UNKNOWN

    def handed_on(self, value: int) -> Signal:
        """A constant cannot be chosen to suit two readers. A matrix makes no demand on it."""
        demands = sum(self.layers[reader].op not in MATRICES for reader in self.wiring.readers[value])
        return replace(self.signals[value], movable=self.signals[value].movable and demands == 1)

    @staticmethod
    def added(main: Signal, side: Signal) -> Signal:
        are_apart = main.form is side.form is Form.SMALL and not main.cargo & side.cargo
        if not (side.is_constant or are_apart):
            return UNKNOWN
        movable = main.movable or side.movable
        return replace(main, cargo=main.cargo | side.cargo, movable=movable, nonzero=movable)

    @staticmethod
    def gated(main: Signal, side: Signal) -> Signal:
        return main if side.is_constant and side.nonzero else UNKNOWN

    def readable(self, value: int) -> frozenset[int]:
        """The cargo that a dense layer can take from a value."""
        if value and self.layers[value].op == "concat":
            return frozenset().union(*map(self.readable, self.layers[value].sources))
        signal = self.signals[value]
        if signal.form is Form.SMALL and not self.wiring.is_widened(value):
            spare = self.has_norm or self.lacks_a_bias  # to make the coordinates of the signal sum to zero
            return signal.cargo if self.count(signal.cargo) + spare <= self.layers[value].size else frozenset()
        return frozenset() if signal.form is Form.UNKNOWN else signal.cargo

    def dense(self, value: int) -> Signal:
        layer, cargo = self.layers[value], self.carry.get(value, frozenset())
        source = self.signals[layer.sources[0]]
        require(cargo <= self.readable(layer.sources[0]), "a dense layer cannot read its cargo")
        movable = layer["bias"] or (source.nonzero and source.form in (Form.SMALL, Form.UNITS))
        require(movable or not cargo or source.form is Form.SMALL or layer.sources == (0,), "a bias is missing")
        return Signal(Form.SMALL, cargo, movable, movable)

    def conv(self, value: int) -> Signal:
        """Each tap that is needed copies the channels in use to channels of its own."""
        layer = self.layers[value]
        if value not in self.carry:
            return Signal(Form.SMALL, frozenset(), layer["bias"], layer["bias"])
        source = self.signals[layer.sources[0]]
        is_raw = source.form is Form.RAW
        require(is_raw or source.shape == layer["shape"], "that is not a picture of this shape")
        channels = (layer["shape"][0] if is_raw else source.channels) * math.prod(_taps_needed(layer, self.context))
        require(channels <= layer["filters"] or self.wiring.is_widened(value), "a convolution has too few filters")
        shape = layer["filters"], *positions(layer.fields, layer["kernel"])
        return Signal(Form.PICTURE, source.cargo, layer["bias"], channels=channels, shape=shape)

    def works(self, value: int) -> Signal:
        """An activation that sees any affine function of a dense layer's cargo is a hidden layer of a plain core."""
        layer, between = self.layers[value], []
        require(layer.op == "activation", "only an activation approximates")
        homogeneous, (source,) = is_homogeneous(layer["expression"], self.context), layer.sources
        while self.only_feeds(source).op != "dense":
            require(self.layers[source].op in ("gain", *NORMS), "no dense layer leads to the activation")
            between.append(self.layers[source])
            (source,) = self.layers[source].sources
        # `between` runs backwards, so these gains come after every normalisation.
        gains = between[: next((k for k, item in enumerate(between) if item.op in NORMS), len(between))]
        require(self.signals[source].movable or any(gain["bias"] for gain in gains), "the units have no biases")
        is_large = len(gains) == len(between) or homogeneous or any(gain["weight"] for gain in gains)
        require(is_large, "nothing undoes the normalisation")
        given, made = self.signals[source].cargo, self.work[value]
        require(INPUT in given or made <= given, "the layer cannot know what it is to make")
        require(self.wiring.grow == "depth" or self.wiring.is_widened(value), "the layer cannot be widened")
        width = layer.size - (2 if self.has_norm else self.lacks_a_bias)
        hidden = {"width": max(width, 1) if self.wiring.grow == "width" else width, "activation": layer["expression"]}
        sizes = {"inputs": self.count(given), "outputs": self.count(made)}
        self.lemmas.append({**sizes, "hidden": [hidden], "grow": self.wiring.grow})
        return Signal(Form.UNITS, made, nonzero=True, homogeneous=homogeneous)

    def only_feeds(self, value: int) -> Layer:
        """The layer of a value that may be large, since but one layer reads it, apart from matrices set to zero."""
        readers = [(reader, self.layers[reader]) for reader in self.wiring.readers[value]]
        idle = [k for k, layer in readers if layer.op in MATRICES and layer["bias"] and k not in self.carry]
        require(len(readers) - len(idle) <= 1, "another layer reads a value that is not small")
        return self.layers[value]

    def require_head(self, value: int) -> None:
        """The value is the cargo of a dense layer, plus a fixed function of the input, which a target can absorb."""
        layer = self.only_feeds(value)
        if layer.op == "dense":
            require(self.carry.get(value) == frozenset([value]), "a head does not get its cargo")
            return
        require(layer.op in ("gain", "add", "concat"), "a head does not end with a dense layer")
        rest = [source for source in layer.sources if layer.op != "add" or not self.is_fixed(source)]
        require(len(rest) == 1 or layer.op == "concat", "one term of a sum is the head, and the other is fixed")
        for source in rest:
            self.require_head(source)

    def is_fixed(self, value: int) -> bool:
        return self.signals[value].form in (Form.RAW, Form.SMALL) and self.signals[value].cargo <= {INPUT}


@proves("specialised-core", DENSE_CORE)
def specialised_core(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Every head gets its cargo, through working layers that are each a dense core of their own."""
    wiring = read_wiring(statement["core"], context)
    activations = dict.fromkeys(layer["expression"] for layer in wiring.layers.values() if layer.op == "activation")
    for activation, given in zip(activations, evidence["passes"], strict=True):
        require_passes(activation, given, context)
    setting = Setting(wiring, evidence, context)
    setting.require_head(wiring.last)
    for core, given in zip(setting.lemmas, evidence["proofs"], strict=True):
        context.derive(DENSE_CORE(core), "proved", given)
