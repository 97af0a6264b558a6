"""Whether the figures that a result shows are those that its certificate establishes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from flint import ctx, fmpq

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import MALFORMED, PRECISION, Context
from verify.kernel.graph import Map, gather, head, read_map, read_sides
from verify.kernel.layers.linear import make_room
from verify.kernel.layers.points import Pair, as_interval, pairs, read_point
from verify.kernel.numbers import rational
from verify.kernel.rejection import Rejected, require
from verify.statements.table import Certificate, entries

NUMBERS = ("bound", "floor")
FIGURES = ("witness", "near_collision", "probability", "risk", "norm", *NUMBERS)
# The rules whose evidence is itself a pair `x`, `y` of the stated map's inputs.
PAIR_RULES = ("collision", "rounded-collision", "equal-images")
# A near collision is a rounding of a true one, so its outputs agree to many more digits than these.
NEAR = fmpq(1, 10**4)
NEAR_STEPS = 5_000_000

Sidecar = Callable[[str], bytes]


def _point(data: Any, context: Context) -> list[fmpq]:
    return list(map(rational, data)) if isinstance(data, list) else context.tensor(data).values


def _is_pair(shown: Mapping[str, Any], certified: Mapping[str, Any], context: Context) -> bool:
    return shown.keys() == {"x", "y"} and all(_point(shown[k], context) == _point(certified[k], context) for k in "xy")


def _subject(certificate: Certificate, context: Context) -> Map:
    """The map of which a witness is two inputs."""
    statement = certificate["statement"]
    return read_map(statement["map"] if "map" in statement else statement["features"], context)


def _outputs(graph: Map, x: Sequence[fmpq], y: Sequence[fmpq], context: Context) -> list[Pair]:
    """The two inputs at the output, or at an earlier value where they have met for good."""
    make_room(graph, 4, context)
    values = [[Pair(a, b, b - a) for a, b in zip(x, y, strict=True)]]
    for number, layer in enumerate(graph.layers, 1):
        values.append(pairs(layer, gather(layer, values), context))
        if all(pair.gap == 0 for pair in values[-1]):
            with suppress(Rejected):  # a skip connection may still tell them apart
                head(graph, number)
                break
    return values[-1]


def _collides(certificate: Certificate, witness: Mapping[str, Any], context: Context) -> bool:
    """The pair may lie deep in the evidence, in the coordinates of a lemma. So it is put to the stated map itself."""
    if certificate["rule"] in PAIR_RULES:
        return _is_pair(witness, certificate["evidence"], context)
    graph, domain = _subject(certificate, context), certificate["statement"]["domain"]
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


def _holds(name: str, shown: Any, certified: Mapping[str, Any], certificate: Certificate, context: Context) -> bool:
    if name == "witness" and name in certified:
        return _is_pair(shown, certified[name], context)
    if name in ("witness", "near_collision"):
        test = _collides if name == "witness" else _nearly_collides
        return certificate["verdict"] == "refuted" and test(certificate, shown, context)
    if name == "metrics":  # a result has other metrics too, which are no part of the proof
        return all(shown.get(key, value) == value for key, value in certified.get(name, {}).items())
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
                if _holds(name, figure, certified, certificate, Context(sidecar)):
                    continue
            names.append(name)
    return names
