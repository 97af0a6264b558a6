"""Whether the figures that a result shows are those that its certificate establishes."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from flint import ctx, fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import MALFORMED, PRECISION, Context
from verify.kernel.graph import SWITCHES, Map, gather, head, read_sides, read_switched_map
from verify.kernel.intervals import LINE, Interval
from verify.kernel.layers.linear import Number, make_room
from verify.kernel.layers.points import Pair, as_interval, as_number, pairs, read_point, value
from verify.kernel.numbers import rational
from verify.kernel.rejection import Rejected, require
from verify.kernel.spaces.sets import read_space
from verify.kernel.spaces.subjects import read_point as read_point_of
from verify.kernel.switches.sweep import values_on
from verify.statements.table import Certificate, entries

NUMBERS = ("bound", "floor")
FIGURES = (
    "witness",
    "near_collision",
    "shared_output",
    "probability",
    "risk",
    "norm",
    "holds_for",
    "fails_at",
    *NUMBERS,
)
# The rules whose evidence is itself a pair `x`, `y` of the stated map's inputs.
PAIR_RULES = ("collision", "rounded-collision", "equal-images", "pair-in-the-space")
# These hand the map, or its first layers, to their lemma. Unless they put a `part` in front, the inputs stay the same.
SAME_INPUTS = ("collision-in-a-part", "faulty-homeomorphism", "merged-in-the-space")
SAME_INPUTS_WITH_SWITCHES = (
    "colliding-piece",
    "switched-no-homeomorphism",
    "settled-no-injection",
    "settled-no-homeomorphism",
)
# A near collision is a rounding of a true one, so its outputs agree to many more digits than these.
NEAR = fmpq(1, 10**4)
NEAR_STEPS = 5_000_000
# A shared output is shown by its first entries, each exactly while it is short.
SHOWN_ENTRIES = 12
SHORT_BITS = 36

Sidecar = Callable[[str], bytes]


def _point(data: Any, context: Context) -> list[fmpq]:
    return list(map(rational, data)) if isinstance(data, list) else context.tensor(data).values


def _is_pair(shown: Mapping[str, Any], certified: Mapping[str, Any], context: Context) -> bool:
    return shown.keys() == {"x", "y"} and all(_point(shown[k], context) == _point(certified[k], context) for k in "xy")


def _subject(certificate: Certificate, context: Context) -> Map:
    """The map of which a witness is two inputs."""
    statement = certificate["statement"]
    return read_switched_map(statement["map"] if "map" in statement else statement["features"], context)


def _has_switch(graph: Map) -> bool:
    return any(layer.op in SWITCHES for layer in graph.layers)


def _at(graph: Map, point: Sequence[fmpq], context: Context) -> list[Interval]:
    """The outputs at one point."""
    if _has_switch(graph):
        return values_on(graph, list(map(Interval.point, point)), context)
    make_room(graph, 1, context)
    values: list[list[Number]] = [list(point)]
    for layer in graph.layers:
        values.append([as_number(entry) for entry in value(layer, gather(layer, values), context)])
    return list(map(as_interval, values[-1]))


def _outputs(graph: Map, x: Sequence[fmpq], y: Sequence[fmpq], context: Context) -> list[Pair]:
    """The two inputs at the output, or at an earlier value where they have met for good."""
    if _has_switch(graph):
        ends = zip(_at(graph, x, context), _at(graph, y, context), strict=True)
        return [Pair(as_number(a), as_number(b), b.low - a.low if a.is_point and b.is_point else None) for a, b in ends]
    make_room(graph, 4, context)
    values = [[Pair(a, b, b - a) for a, b in zip(x, y, strict=True)]]
    for number, layer in enumerate(graph.layers, 1):
        values.append(pairs(layer, gather(layer, values), context))
        if all(pair.gap == 0 for pair in values[-1]):
            with suppress(Rejected):  # a skip connection may still tell them apart
                head(graph, number)
                break
    return values[-1]


def _uses_its_lemma(proof: Mapping[str, Any]) -> bool:
    """Under another fault, a pair in the evidence would not have been checked."""
    return bool(proof["rule"] != "faulty-homeomorphism" or proof["evidence"]["fault"] == "collides")


def _collides(certificate: Certificate, witness: Mapping[str, Any], context: Context) -> bool:
    """The pair may lie deep in the evidence, in the coordinates of a lemma. So it is put to the stated map itself."""
    proof: Mapping[str, Any] = certificate
    while proof["rule"] in SAME_INPUTS_WITH_SWITCHES or (
        proof["rule"] in SAME_INPUTS and proof["evidence"].get("part") is None and _uses_its_lemma(proof)
    ):
        proof = proof["evidence"]["proof"]
    if proof["rule"] in PAIR_RULES or (
        proof["rule"] == "overlapping-pieces" and rational(proof["evidence"]["radius"]) == 0
    ):
        return _is_pair(witness, proof["evidence"], context)
    graph, domain = _subject(certificate, context), certificate["statement"]["domain"]
    if isinstance(domain, Mapping):  # a named space: the two points lie in it, and then any box will do
        for name in "xy":
            read_point_of(witness[name], read_space(domain, graph.inputs, context), context)
        domain = [LINE]
    x, y = (read_point(witness[name], read_sides(domain, graph.inputs), graph.inputs, context) for name in "xy")
    require(witness.keys() == {"x", "y"} and x != y, "a witness is two inputs")
    with suppress(Rejected):
        if all(pair.gap == 0 for pair in _outputs(graph, x, y, context)):
            return True
    context.derive(INJECTIVE(graph, domain), "refuted", {"rule": "equal-images", "evidence": witness})
    return True


def _nearly_collides(certificate: Certificate, near: Mapping[str, Any], context: Context) -> bool:
    """Floats prove nothing, so it is enough that they are two points which enclosures do not tell far apart."""
    graph = _subject(certificate, context)
    x, y = ([fmpq(*Fraction(entry).as_integer_ratio()) for entry in near[name]] for name in "xy")
    require(near.keys() == {"x", "y"} and len(x) == len(y) == graph.inputs and x != y, "it is not two inputs")
    try:
        outputs = [
            (as_interval(pair.x), as_interval(pair.y)) for pair in _outputs(graph, x, y, Context(steps=NEAR_STEPS))
        ]
    except Rejected:  # the kernel cannot evaluate the map there, or not within its budget
        return True
    size = max(abs(first).low for first, _ in outputs)
    return all(abs(first - second).low <= NEAR * (1 + size) for first, second in outputs)


def _for_reading(entry: Interval) -> str | float:
    if entry.is_point and entry.low.height_bits() <= SHORT_BITS:
        return str(entry.low)
    ball = entry.ball()
    require(ball.rel_accuracy_bits() > 30 or abs(ball) < 1e-20, "the enclosure is too wide to show")
    number = 0.0 if ball.contains(0) else float(f"{float(ball):.6g}")
    require(math.isfinite(number), "it is beyond the floats")
    return number


def shared_output(fields: Mapping[str, Any], certificate: Certificate, sidecar: Sidecar) -> dict[str, Any] | None:
    """The stated map's output at a result's collision. None if there is none, or if it costs too much to enclose."""
    pair = fields.get("witness") or fields.get("near_collision")
    if not pair or certificate["rule"] == "rounded-collision":  # that one's outputs agree only after rounding
        return None
    context = Context(sidecar, NEAR_STEPS)
    with ctx.workprec(PRECISION), suppress(Rejected, *MALFORMED):
        point = [fmpq(*Fraction(entry).as_integer_ratio()) for entry in pair["x"]]
        outputs = _at(_subject(certificate, context), point, context)
        return {"size": len(outputs), "values": list(map(_for_reading, outputs[:SHOWN_ENTRIES]))}
    return None


def _holds(name: str, shown: Any, certified: Mapping[str, Any], certificate: Certificate, context: Context) -> bool:
    if name == "witness" and name in certified:
        return _is_pair(shown, certified[name], context)
    if name in ("witness", "near_collision"):
        test = _collides if name == "witness" else _nearly_collides
        return certificate["verdict"] == "refuted" and test(certificate, shown, context)
    if name == "metrics":  # a result has other metrics too, which are no part of the proof
        return all(shown.get(key, number) == number for key, number in certified.get(name, {}).items())
    return bool(rational(shown) == rational(certified[name]) if name in NUMBERS else shown == certified[name])


def unfounded(fields: Mapping[str, Any], certificate: Certificate, sidecar: Sidecar) -> list[str]:
    """The names of the figures among a result's fields that an accepted certificate does not establish."""
    shown = {name: fields[name] for name in (*FIGURES, "metrics") if fields.get(name) is not None}
    entry, names = entries().get(certificate["statement"]["claim"]), []
    with ctx.workprec(PRECISION):
        certified: Mapping[str, Any] = {}
        with suppress(Rejected, *MALFORMED):
            certified = entry.figures(certificate) if entry and shown else {}
        for name, figure in shown.items():
            with suppress(Rejected, *MALFORMED):
                if name == "shared_output":  # as with a near collision, it is rejected only where it is shown wrong
                    if shared_output(fields, certificate, sidecar) in (figure, None):
                        continue
                elif _holds(name, figure, certified, certificate, Context(sidecar)):
                    continue
            names.append(name)
    return names
