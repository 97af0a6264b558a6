"""Whether a layer graph computes what the model does from which it was read. No verdict is given on one that does not.

The model is run on some inputs, and shows as many of its inner tensors as it can. Each is compared with the graph's,
and then takes its place, so rounding errors do not pile up and the first layer that differs is the one at fault.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from verify.kernel import rational
from verify.kernel.expressions import (
    KINKS,
    Expression,
    arguments_of,
    bottom_up,
    is_number,
    operator_of,
    subexpressions,
    subtract,
)
from verify.kernel.graph import Layer, Map, work
from verify.kernel.intervals import Interval
from verify.maps import forward
from verify.maps.crossings import crossings
from verify.maps.numeric import PRIMITIVES, Floats, evaluate, to_float
from verify.names import shortened

MAGNITUDES = (1, 30, 1e-3, 5, 1e3, 0.1, 1e6, 1e-6)
FEWEST_PROBES, MOST_PROBES, CANDIDATES = 3, 40, 256
MOST_CROSSINGS, HALVINGS = 64, 24
WORK = 2**26  # for all probes together, unless that allows too few
ENTRIES = 2**24  # held at a time
TRIALS = 8
BESIDE = 2e-3  # a relative distance from a switch that rounding does not bridge
# Runtimes compute these to a fixed number of decimals, not of digits.
ABSOLUTELY_ACCURATE = ("sigmoid", "softplus", "tanh", "erf", "sin", "cos", "log_softmax")


class Precision(NamedTuple):
    """`noise` is a relative error well above what an operator makes. Squares overflow beyond `largest`."""

    noise: float
    smallest: float
    largest: float


# From the finest to the coarsest. A float64 model may hold float32 constants, so it is held to no higher standard.
PRECISIONS = {
    "float64": Precision(4e-5, 1e-300, 1e150),
    "float32": Precision(4e-5, 1e-37, 1e19),
    "float16": Precision(6e-3, 1e-6, 255),
    "bfloat16": Precision(3e-2, 1e-37, 1e19),
}


class CannotRun(Exception):
    """The model gave nothing to compare with; the message says why."""


class Observation(NamedTuple):
    """A tensor of the model, with a row for each input. A wire counts the entries of all the graph's values."""

    wires: NDArray[np.int64]
    values: NDArray[np.floating]


@dataclass(frozen=True)
class Original:
    """The whole graph that was read, the model's coarsest float type, and a run of the model, its input included."""

    graph: Map
    dtype: str
    observe: Callable[[Floats], list[Observation]]


def _switches(layer: Layer) -> Iterator[Expression]:
    """Expressions in the layer's input that change sign where it has a kink."""
    for part in subexpressions(layer["expression"]) if layer.op == "activation" else ():
        if not isinstance(part, str) and operator_of(part) in KINKS:
            yield part[1] if operator_of(part) == "abs" else subtract(*arguments_of(part))


def _thresholds(graph: Map) -> list[float]:
    switches = (switch for layer in graph.layers for switch in _switches(layer))
    numbers = {part for switch in switches for part in subexpressions(switch) if is_number(part)}
    return sorted({abs(to_float(rational(number))) for number in numbers} - {0, np.inf})


def _points(box: Sequence[Interval], inputs: int, sizes: Sequence[float], count: int, spread: float = 2) -> Floats:
    """Points inside the box, at its corners and faces, and at each size, with mixed and with equal signs."""
    rng, points = np.random.default_rng(0), []
    low, high = np.array([(to_float(side.low), to_float(side.high)) for side in box]).T
    for k in range(count):
        size, turn = sizes[k % len(sizes)], k // len(sizes) % 4
        signs = (rng.choice([-1, 1], inputs), 1, -1, rng.choice([-1, 0, 1], inputs))[turn]
        step = size * signs * rng.uniform(1 / spread, spread, inputs)
        points.append(np.clip(np.clip(0, low, high) + step, low, high))
        if k % 3 == 0 and np.isfinite(high - low).all():
            points[-1] = rng.uniform(low, high, inputs)
    return np.array(points)


def _sides(graph: Map, points: Floats) -> NDArray[np.bool_]:
    """For each point, which sides of which switches it lies on, and which it lies just beside."""
    values, sides = forward.values(graph, points), [np.zeros((len(points), 1), bool)]
    for layer in graph.layers:
        for switch in _switches(layer):
            margins = evaluate(switch, [values[layer.sources[0]]])
            is_near = np.abs(margins) < 2 * BESIDE * np.abs(values[layer.sources[0]])
            sides += [margins > 0, margins < 0, (margins > 0) & is_near, (margins < 0) & is_near]
    return np.hstack(sides)


def _size(graph: Map) -> int:
    return sum(work(layer) if layer.fields else layer.size for layer in graph.layers)


def spread_over(box: Sequence[Interval], inputs: int, count: int = CANDIDATES // 2) -> Floats:
    """Inputs of every size."""
    return _points(box, inputs, MAGNITUDES, count)


def _beside_jumps(graph: Map, box: Sequence[Interval], affordable: int) -> Floats:
    """Inputs just before and just after each place where a step or a floor changes."""
    most = min(max(affordable // 4, FEWEST_PROBES), MOST_CROSSINGS)
    found = crossings(graph, spread_over(box, graph.inputs, 2 * most), most, HALVINGS)
    offsets = BESIDE * np.maximum(np.abs(found.before).max(axis=1, keepdims=True), BESIDE) * found.along
    low, high = np.array([(to_float(side.low), to_float(side.high)) for side in box]).T
    return np.asarray(np.clip(np.vstack([found.before - offsets, found.after + offsets]), low, high))


def probes(graph: Map, box: Sequence[Interval]) -> Floats:
    """Inputs of every size, and on both sides of each kink and each jump."""
    points = _among_kinks(graph, box)
    if any(layer.op in ("step", "floor") for layer in graph.layers):
        return np.vstack([points, _beside_jumps(graph, box, WORK // (_size(graph) + 16 * sum(graph.sizes)))])
    return points


def _among_kinks(graph: Map, box: Sequence[Interval]) -> Floats:
    """Inputs of every size, and then those of many more that reach a side of a switch which these do not."""
    affordable = WORK // (_size(graph) + 16 * sum(graph.sizes))
    count = min(max(affordable, FEWEST_PROBES), MOST_PROBES - 8)
    points = _points(box, graph.inputs, MAGNITUDES, count)
    if affordable < CANDIDATES:
        return points
    beside = [size * factor for size in _thresholds(graph)[:16] for factor in (1 - BESIDE, 1 + BESIDE)]
    points = np.vstack(
        [
            points,
            spread_over(box, graph.inputs),
            *_points(box, graph.inputs, beside, 4 * len(beside), 1),
        ]
    )
    sides, chosen = _sides(graph, points), list(range(count))
    while len(chosen) < MOST_PROBES and (news := (sides & ~sides[chosen].any(axis=0)).sum(axis=1)).any():
        chosen.append(int(news.argmax()))
    return points[chosen]


class _Rounding:
    """Layers on one input and `trials` copies of it. In the copies every number is disturbed, as by rounding."""

    def __init__(self, precision: Precision, trials: int) -> None:
        self.precision, self.trials, self.rng = precision, trials, np.random.default_rng(0)

    def disturbed(self, x: Floats, absolute: bool = False) -> Floats:
        """`x` has the axes (copy, input, entry). A copy that is out of the float type's range becomes NaN."""
        if not self.trials or np.ndim(x) < 3:
            return x
        noise, smallest, largest = self.precision
        draws = self.rng.standard_normal((self.trials // 2, *x.shape[1:]))
        copies = x[1:] + np.concatenate([draws, -draws]) * (noise * (np.abs(x[1:]) + absolute / 64) + smallest)
        return np.concatenate([x[:1], np.where(np.maximum(np.abs(copies), np.abs(x[:1])) > largest, np.nan, copies)])

    def shaken(self, x: Floats) -> Floats:
        """Flat matrices, with each copy disturbed by a symmetric matrix that is in proportion to its largest entry."""
        side = math.isqrt(x.shape[2])
        draws = self.rng.standard_normal((self.trials // 2, x.shape[1], side, side))
        draws = (draws + draws.swapaxes(2, 3)).reshape(len(draws), *x.shape[1:])
        sizes = self.precision.noise * np.abs(x[1:]).max(axis=2, keepdims=True)
        return self.disturbed(np.concatenate([x[:1], x[1:] + np.concatenate([draws, -draws]) * sizes]))

    def apply(self, layer: Layer, sources: list[Floats], shape: tuple[int, int]) -> Floats:
        sources = [self.disturbed(source) for source in sources]
        if layer.op == "activation" and self.trials:  # one layer may stand for several operators
            return np.broadcast_to(self.through_expression(layer["expression"], sources[0]), sources[0].shape)
        rows = shape[0] * shape[1]
        if layer.op == "spectral":  # its errors are relative to the whole matrix, not to each entry
            result = forward.apply(layer, [self.shaken(sources[0]).reshape(rows, -1)], rows)
            return self.shaken(result.reshape(*shape, -1))
        result = forward.apply(layer, [source.reshape(rows, -1) for source in sources], rows)
        return self.disturbed(result.reshape(*shape, -1), layer.op in ABSOLUTELY_ACCURATE)

    def through_expression(self, expression: Expression, x: Floats) -> Floats:
        def leaf(text: str) -> Floats:
            return x if text == "x1" else evaluate(text, [])

        def node(part: Expression, arguments: list[Floats]) -> Floats:
            return self.disturbed(PRIMITIVES[operator_of(part)](*arguments), operator_of(part) in ABSOLUTELY_ACCURATE)

        return bottom_up(expression, leaf, node)

    def differs(self, ours: Floats, theirs: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Where the model's entries lie far outside the spread of the copies, or without any, off the largest entry."""
        if self.trials:
            spread = np.abs(ours[1:] - ours[0]).max(axis=0) + self.precision.noise * np.abs(ours[0])
        else:
            spread = self.precision.noise * np.abs(ours[0]).max(
                axis=1, keepdims=True, where=np.isfinite(ours[0]), initial=0
            )
        close = np.abs(theirs - ours[0]) <= 4 * spread + self.precision.smallest
        overflowed = np.isinf(theirs) & (np.abs(ours[0]) > self.precision.largest)
        return np.asarray(np.isfinite(ours[0]) & np.isfinite(spread) & ~close & ~overflowed)


def _first_difference(graph: Map, seen: list[Observation], rows: slice, rounding: _Rounding) -> str | None:
    starts = np.cumsum([0, *graph.sizes])
    due = defaultdict(list)  # each observation, by the last value that it needs
    for wires, values in seen:
        kept = (wires >= 0) & (wires < starts[-1])
        if kept.any():
            wires, values = (wires, values[rows]) if kept.all() else (wires[kept], values[rows, kept])
            due[np.searchsorted(starts, wires.max(), "right") - 1].append((wires, values))
    shape = 1 + rounding.trials, len(seen[0].values[rows])
    entries, replaced = np.full((*shape, starts[-1]), np.nan), np.zeros(starts[-1], bool)
    value = np.split(entries, starts[1:-1], axis=2)
    for number, layer in enumerate([None, *graph.layers]):
        if layer is not None:
            value[number][...] = rounding.apply(layer, [value[k] for k in layer.sources], shape)
        for wires, theirs in due[number]:
            ours = entries.take(wires, axis=2)
            if (wrong := rounding.differs(ours, theirs)).any():
                row, entry = np.argwhere(wrong)[0]
                point = shortened(", ".join(f"{x:.4g}" for x in value[0][0, row, :12]), 60)
                read = f"{layer.label if layer else 'the input'} was read as giving {ours[0, row, entry]:.6g}"
                return f"At the input ({point}), {read}, but the model itself gives {theirs[row, entry]:.6g}."
            fresh = ~replaced[wires]
            entries[..., wires[fresh]], replaced[wires] = theirs[:, fresh], True
    return None


def disagreement(original: Original, points: Floats) -> str | None:
    """A sentence on how the graph differs from the model at one of these inputs, or on why that cannot be told."""
    graph, precision = original.graph, PRECISIONS[original.dtype]
    # Trials judge each entry by its own sensitivity. A large graph gets them only where a cruder test fails.
    is_small = len(points) * TRIALS * (_size(graph) + 16 * sum(graph.sizes)) <= 4 * WORK
    step = max(ENTRIES // ((1 + TRIALS) * sum(graph.sizes)), 1)
    with np.errstate(all="ignore"):
        try:
            seen = original.observe(points)
        except CannotRun as error:
            return f"The model could not be run to confirm its reading: {shortened(str(error), 300)}"
        for start in range(0, len(seen[0].values) if seen else 0, step):
            rows = slice(start, start + step)
            suspect = is_small or _first_difference(graph, seen, rows, _Rounding(precision, 0))
            if suspect and (found := _first_difference(graph, seen, rows, _Rounding(precision, TRIALS))):
                return found
    return None
