"""Maps onto circles and tori, and loops that wind around the origin."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq

from verify.certificates import Proof, proof
from verify.checks.findings import Finding, proved, refuted, show_point
from verify.checks.formula import collisions, structure
from verify.checks.injectivity.boxes import Region
from verify.checks.injectivity.distant_collisions import crossing
from verify.checks.readouts.common import homeomorphism
from verify.checks.scalar import points, rewriting
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box, at
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, subtract, variable
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.rules.readouts.circles import angles, circle, half_plane, punctured, squared_length
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate, to_float

RADIUS = fmpq(1, 64)  # of the circle around a branch point


def unrolled(subject: Subject) -> Subject:
    wound, straight = angles(subject.outputs)
    if not wound:
        raise NotFound
    return Subject([*wound, *straight], subject.box)


def standard_covering(subject: Subject, about_section: bool) -> Finding | None:
    inner = unrolled(subject)
    lemma = homeomorphism(structure.graph_of(inner)) if subject.on_whole_space else None
    if lemma is None:
        return None
    reason = f"It is the standard covering t ↦ (cos t, sin t) after the homeomorphism {structure.shown(inner)}."
    if about_section:
        return refuted(
            reason + " A section would inject a circle into the line.", "covering-has-no-section", proof=lemma
        )
    return proved(reason, "standard-covering", proof=lemma)


def whole_turn(subject: Subject, about_section: bool) -> Finding | None:
    """Refutations for a map (cos g, sin g) whose image is the whole circle."""
    signs, inner = Signs(), unrolled(subject).outputs
    if len(inner) != 1:
        return None
    ends, found = (
        collisions.extremes(inner[0], subject.box, 2 * np.pi, closed=True),
        signs.defined(inner[0], subject.box),
    )
    angle = structure.text(inner[0], subject)
    if about_section:
        reason = f"The angle {angle} makes a whole turn, so a section would inject the circle into the line."
        return refuted(reason, "whole-circle", bound=found.hint, **ends)
    reason = (
        f"The angle {angle} makes a whole turn, so the image is the circle. But it is bounded on one side, "
        "so a path that keeps going round has no lift."
    )
    hint = found.hint if found.values != LINE else _one_sided(signs, inner[0], subject.box)
    return refuted(reason, "path-that-does-not-lift", bound=hint, **ends)


def _one_sided(signs: Signs, angle: Expression, box: Box) -> object:
    """A hint under which the angle is bounded below or above, if sampling suggests that it is."""
    values = evaluate(angle, [points.grid(box[0])]) if len(box) == 1 else np.array([np.inf])
    for sign in (1, -1):
        if abs(least := np.nanmin(sign * values)) < 1e6:
            with signs.trying(1 / 2):
                return signs.shifted(angle, box, fmpq(sign * (int(least) - 2)), Goal(sign)).hint
    raise NotFound


def _stretches(graph: Graph, side: Interval) -> Iterator[Interval]:
    """Parts of a closed curve's domain that hold no period, as those collisions are no crossings; then all of it."""
    if graph.formula and (length := points.candidate_period(graph.formula.primitives())):
        size = points.middle(enclose(length) * Interval(ONE, fmpq(9, 8)))
        for third in range(3):
            start = points.middle(side) + size * fmpq(third - 2, 3)
            if side.includes(stretch := Interval(start, start + size * fmpq(3, 4))):
                yield stretch
    yield side


def crossing_curve(graph: Graph, box: Box, seed: int, about_section: bool) -> Finding | None:
    if graph.inputs != 1 or graph.outputs != 2:
        return None
    regions = (Region([side], 1, np.random.default_rng(seed)) for side in _stretches(graph, box[0]))
    collided = filter(None, (crossing(graph.exact, len(graph.layers), region) for region in regions))
    found = next((found for found in collided if found.proof["rule"] == "crossing"), None)
    if found is None or found.near is None:
        return None
    places = " and ".join(f"{point[0]:.6g}" for point in found.near)
    reason = f"The curve crosses itself at an angle, near x = {places}, and a cross fits into no line."
    rule = "cross-has-no-section" if about_section else "cross-is-not-covered"
    return Finding("refuted", proof(rule, **found.proof["evidence"]), reason, near=found.near)


@attempt
def winding_number(loop: Sequence[Expression]) -> tuple[int, Proof]:
    """Cut [0, 1] until each piece of the loop lies in a half-plane, and count the quarter turns."""
    signs, cuts, sides = Signs(), list[fmpq](), list[int]()
    waiting = [Interval(ZERO, ONE)]
    while waiting:
        piece = waiting.pop()
        with signs.trying():
            values = [signs.tried(half_plane(loop, side), [piece], None).values for side in range(4)]
            if halves := [side for side in range(4) if values[side].is_positive]:
                cuts.append(piece.high)
                sides.append(halves[0])
                continue
        if piece.high - piece.low < fmpq(1, 2**60):
            raise NotFound
        waiting += reversed(piece.split(points.middle(piece)))
    quarters = sum((after - before + 1) % 4 - 1 for before, after in zip(sides, [*sides[1:], sides[0]], strict=True))
    return quarters // 4, proof("quarter-turns", cuts=cuts[:-1], sides=sides)


def branch_point(subject: Subject, about_section: bool) -> Finding | None:
    """A point of the plane around which the map winds several times, as z² does around 0."""
    if not len(subject.box) == len(subject.outputs) == 2:
        return None
    lattice = [point for point in collisions.lattice(subject.box) if all(map(_is_inside, point, subject.box))]
    turn, rows = (
        np.exp(2j * np.pi * np.arange(129) / 128) * to_float(RADIUS),
        np.array([list(map(to_float, point)) for point in lattice]).reshape(-1, 2, 1),
    )
    real, imaginary = (
        evaluate(f, [rows[:, 0] + turn.real, rows[:, 1] + turn.imag]) - evaluate(f, [rows[:, 0], rows[:, 1]])
        for f in subject.outputs
    )
    swept = np.unwrap(np.arctan2(imaginary, real))
    for index in np.flatnonzero(np.abs(swept[:, -1] - swept[:, 0]) > 3 * np.pi)[:1]:
        signs, centre = Signs(), list(map(str, lattice[index]))
        box = subject.box if about_section else [Interval(x - 2 * RADIUS, x + 2 * RADIUS) for x in lattice[index]]
        gaps = [subtract(output, at(output, centre)) for output in subject.outputs]
        apart = _positive_around(signs, squared_length(gaps), box, centre)
        if (counted := winding_number([at(gap, circle(centre, str(RADIUS))) for gap in gaps])) is None:
            return None
        evidence = {"centre": centre, "radius": RADIUS, "apart": apart, "turns": counted[0], "proof": counted[1]}
        reason = f"As the input goes once around {show_point(lattice[index])}, the output winds {abs(counted[0])} times"
        if about_section:
            reason += " around a value that is taken only there. So a small circle around that value has no lift."
            return refuted(reason, "branch-point-has-no-section", **evidence)
        reason += ", however small the circle."
        return refuted(reason, "fold-on-a-part", sides=list(map(str, box)), proof=proof("branch-point", **evidence))
    return None


def _positive_around(signs: Signs, size: Expression, box: Box, centre: list[str]) -> list[object]:
    """Hints that show a function positive but at the centre, by its factors in the distances from there."""
    names = [variable(axis) for axis in range(len(centre))]
    moved = at(size, [("+", name, x) for name, x in zip(names, centre, strict=True)])
    product = at(rewriting.factored(moved, [LINE] * len(box), signs), list(map(subtract, names, centre)))
    parts = punctured(box, centre)
    return [signs.rewritten(size, product, part, Goal(1, strict=True), signs.signed).hint for part in parts]


def _is_inside(x: fmpq, side: Interval) -> bool:
    return side.includes(Interval(x - 2 * RADIUS, x + 2 * RADIUS))
