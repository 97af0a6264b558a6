"""Two given inputs with the same output: exactly, or once every layer's output is rounded to a float type."""

from collections.abc import Mapping

from flint import fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.graph import Map, gather, head, read_map_and_box
from verify.kernel.intervals import Interval
from verify.kernel.layers.claims import ROUNDED_INJECTIVE
from verify.kernel.layers.linear import make_room
from verify.kernel.layers.points import Pair, pairs, read_point, value
from verify.kernel.rejection import require

# Bits of precision, and the exponent of the largest binade.
FORMATS: Mapping[str, tuple[int, int]] = {
    "float64": (53, 1023),
    "float32": (24, 127),
    "float16": (11, 15),
    "bfloat16": (8, 127),
}


def _read(statement: Statement, evidence: Evidence, context: Context) -> tuple[Map, list[fmpq], list[fmpq]]:
    graph, box = read_map_and_box(statement, context)
    x, y = (read_point(evidence[name], box, graph.inputs, context) for name in "xy")
    require(x != y, "the two inputs are the same")
    part = head(graph, evidence["layer"])
    make_room(part, 4, context)
    return part, x, y


@refutes("collision", INJECTIVE)
def collision(statement: Statement, evidence: Evidence, context: Context) -> None:
    """x ≠ y in the domain give exactly the same value after `layer`, of which the output is a function."""
    graph, x, y = _read(statement, evidence, context)
    values = [[Pair(a, b, b - a) for a, b in zip(x, y, strict=True)]]
    for layer in graph.layers:
        values.append(pairs(layer, gather(layer, values), context))
    require(all(pair.gap == 0 for pair in values[-1]), "the two outputs are not shown to be equal")


def nearest(number: fmpq, dtype: str) -> fmpq:
    """The nearest number of the dtype, ties to even; rejects one that overflows."""
    precision, top = FORMATS[dtype]
    exponent = int(number.p.bit_length() - number.q.bit_length())
    exponent -= bool(abs(number) < fmpq(2) ** exponent)
    unit = fmpq(2) ** (max(exponent, 1 - top) - precision + 1)
    steps = (number / unit + fmpq(1, 2)).floor()
    tie = steps - number / unit == fmpq(1, 2)
    rounded = (steps - (steps % 2 if tie else 0)) * unit
    require(bool(abs(rounded) < fmpq(2) ** (top + 1)), f"a value overflows {dtype}")
    return rounded


def _rounded(interval: Interval, dtype: str) -> fmpq:
    require(interval.is_bounded, f"a value may overflow {dtype}")
    low, high = nearest(interval.low, dtype), nearest(interval.high, dtype)
    require(bool(low == high), "a value is too near the middle of two floats")
    return low


@refutes("rounded-collision", ROUNDED_INJECTIVE)
def rounded_collision(statement: Statement, evidence: Evidence, context: Context) -> None:
    """x ≠ y are numbers of the dtype, and agree after `layer` when each layer rounds its exact output."""
    graph, x, y = _read(statement, evidence, context)
    dtype, ends = statement["dtype"], []
    context.spend(60 * sum(graph.sizes))
    for point in (x, y):
        require(all(nearest(entry, dtype) == entry for entry in point), f"an input is not a {dtype} number")
        values = [point]
        for layer in graph.layers:
            values.append([_rounded(output, dtype) for output in value(layer, gather(layer, values), context)])
        ends.append(values[-1])
    require(ends[0] == ends[1], "the two rounded outputs differ")
