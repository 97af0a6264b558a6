"""Where pieces do not fit: a jump, two pieces that take one value, or a piece that is not injective itself."""

from collections.abc import Iterator
from copy import copy

from flint import arb_mat, fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.graph import Map, head, read_sides
from verify.kernel.intervals import ONE, ZERO, Interval
from verify.kernel.layers.points import read_point
from verify.kernel.layers.ranges import Box, images, within
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.networks.collapse import around, require_zero
from verify.kernel.rules.switches.reading import read_switched
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, SECTION_ON
from verify.kernel.spaces.sets import Space
from verify.kernel.switches.settling import settled
from verify.kernel.switches.sweep import Ranges, Sweep, values_on

MAX_CASES = 256


def _read(statement: Statement, context: Context) -> tuple[Map, Box]:
    graph, domain = read_switched(statement, context)
    require(domain.kind == "box", "this rule speaks of a box")
    return graph, list(domain.sides)


def _at(graph: Map, point: list[fmpq], context: Context) -> Box:
    return values_on(graph, [Interval.point(entry) for entry in point], context)


@refutes("colliding-piece", INJECTIVE_ON)
def colliding_piece(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Up to `layer`, the switches are constant on a `box` in the domain, and what is left is not injective there."""
    graph, domain = _read(statement, context)
    part, box = head(graph, evidence["layer"]), read_sides(evidence["box"], graph.inputs)
    require(within(box, domain), "the box leaves the domain")
    plain = settled(part, Space.box(box, graph.inputs), (), context)
    images(plain, box, context)  # it is defined and continuous, so the lemma can only fail by a collision
    context.derive(INJECTIVE(plain, box), "refuted", evidence["proof"])


@refutes("overlapping-pieces", INJECTIVE_ON)
def overlapping_pieces(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The value at y, after `layer`, is also taken within `radius` of x, where the switches are constant."""
    graph, domain = _read(statement, context)
    part, radius = head(graph, evidence["layer"]), rational(evidence["radius"])
    x, y = (read_point(evidence[name], domain, graph.inputs, context) for name in "xy")
    require(bool(radius >= 0) and any(abs(a - b) > radius for a, b in zip(x, y, strict=True)), "y is too near to x")
    gaps = [a - b for a, b in zip(_at(part, x, context), _at(part, y, context), strict=True)]
    if radius == 0:
        require(set(gaps) == {Interval.point(ZERO)}, "the two outputs are not shown to be equal")
        return
    require(part.outputs == part.inputs, "there must be as many equations as inputs")
    context.spend(part.inputs**3 // 2)
    cube = Space.box([Interval(entry - radius, entry + radius) for entry in x], graph.inputs)
    rows = around(settled(part, cube, (), context), domain, x, range(graph.inputs), radius, context)
    require_zero(arb_mat([[gap.ball()] for gap in gaps]), arb_mat([row[1:] for row in rows]), radius)
    context.cite("Brouwer's fixed-point theorem, in Krawczyk's test")


def _cases(graph: Map, box: Box, context: Context) -> Iterator[Ranges]:
    """Enclosures of the outputs, for each way in which the steps and floors may fall. Each point is in one case."""
    waiting, count = [Sweep(graph, box, context)], 1
    while waiting:
        sweep = waiting.pop()
        while (gap := _open_switch(sweep)) is None and len(sweep.values) <= len(graph.layers):
            sweep.extend()
        if gap is None:
            yield sweep.values[-1]
            continue
        k, outcomes = gap
        count += 1
        require(count <= MAX_CASES, "too many switches are undecided at once")
        for outcome in outcomes:
            case = copy(sweep)
            case.values = [*sweep.values[:-1], list(sweep.values[-1])]
            case.values[-1][k] = Interval.point(outcome)
            waiting.append(case)


def _open_switch(sweep: Sweep) -> tuple[int, list[fmpq]] | None:
    """In the last value so far, a step or a floor that has an argument and may take two values, with those."""
    layer = sweep.graph.layers[len(sweep.values) - 2]
    if len(sweep.values) == 1 or layer.op not in ("step", "floor"):
        return None
    for k, (x, outcome) in enumerate(zip(sweep.values[layer.sources[0]], sweep.values[-1], strict=True)):
        if x is not None and outcome is None:
            if layer.op == "step":
                return k, [ZERO, ONE]
            require(x.is_bounded and bool(x.high - x.low < 1), "a floor may take more than two values")
            return k, [fmpq(x.low.floor()), fmpq(x.high.floor())]
    return None


def _jump(statement: Statement, evidence: Evidence, context: Context) -> None:
    """From x to y one `output` passes from below a `level` to above it, and takes that value nowhere between."""
    graph, domain = _read(statement, context)
    x, y = (read_point(evidence[name], domain, graph.inputs, context) for name in "xy")
    k, level = integer(evidence["output"], 0, graph.outputs - 1), rational(evidence["level"])
    require(bool(_at(graph, x, context)[k].high < level < _at(graph, y, context)[k].low), "the level is not passed")
    box = [Interval(min(pair), max(pair)) for pair in zip(x, y, strict=True)]
    for outputs in _cases(graph, box, context):
        values = outputs[k]
        require(values is not None and level not in values, "the level may be taken")


jump_no_injection = refutes("jump-no-injection", INJECTIVE_ON)(_jump)
jump_no_section = refutes("jump-no-section", SECTION_ON)(_jump)
jump_no_covering = refutes("jump-no-covering", COVERING_ON)(_jump)


@refutes("switched-no-homeomorphism", HOMEOMORPHISM_ONTO)
def switched_no_homeomorphism(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is not a continuous injection."""
    context.derive(INJECTIVE_ON(*read_switched(statement, context)), "refuted", evidence["proof"])
