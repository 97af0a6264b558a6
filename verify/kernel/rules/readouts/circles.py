"""Maps onto circles and tori, written (cos g₁, sin g₁, ..., cos gₖ, sin gₖ) and then any straight coordinates."""

from collections.abc import Iterator, Sequence

from verify.kernel.bounds import Box, at, bound, cut, value
from verify.kernel.claims import COVERING, INJECTIVE, LOCALLY_INJECTIVE, SECTION
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, subtract
from verify.kernel.intervals import LINE, ONE, ZERO, Interval
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import read_symbolic_point, require_equal
from verify.kernel.rules.formulas.subjects import Subject, read_as_formula, read_expressions

# The two formulas in x1 are a closed path on [0, 1] that avoids the origin and winds `turns` times around it.
WINDING = Claim("winding", ("loop", "turns"))

# Read the loop as a map g of the circle [0, 1]/(0 ~ 1) into the unit circle. For some continuous real function f on
# that circle, (cos f, sin f) is everywhere nearer to g than `error`.
LIFTS = Claim("lifts", ("loop", "error"))

LIFTING = "The lifting theorem for covering spaces"
_TIMES = [Interval(ZERO, ONE)]


def angles(outputs: Sequence[Expression]) -> tuple[list[Expression], list[Expression]]:
    """The angles of the leading (cos, sin) pairs, and the outputs that follow them."""
    found: list[Expression] = []
    for cosine, sine in zip(outputs[:-1:2], outputs[1::2], strict=True):
        if cosine[0] != "cos" or sine != ("sin", cosine[1]):
            break
        found.append(cosine[1])
    return found, list(outputs[2 * len(found) :])


def _unrolled(subject: Subject) -> Subject:
    """The map g, of which this one is the image under the standard covering."""
    wound, straight = angles(subject.outputs)
    require(bool(wound), "the map does not begin with the cosine and sine of one angle")
    return Subject([*wound, *straight], subject.box)


def _standard_covering(statement: Statement, evidence: Evidence, context: Context) -> None:
    """After a homeomorphism g, the map is t ↦ (cos t, sin t) on some coordinates and the identity on the others.

    That is a covering: an arc shorter than the circle has its translates by 2πZ for sheets. It has no section, which
    would inject a circle continuously into the line.
    """
    subject = read_as_formula(statement, context)
    require(subject.on_whole_space, "the domain must be the whole space")
    context.derive(HOMEOMORPHISM(_unrolled(subject).map), "proved", evidence["proof"])


standard_covering = proves("standard-covering", COVERING)(_standard_covering)
covering_has_no_section = refutes("covering-has-no-section", SECTION)(_standard_covering)


@proves("injective-angles", LOCALLY_INJECTIVE)
def injective_angles(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The standard covering is locally injective, and so is its composition with an injection."""
    context.derive(INJECTIVE(*_unrolled(read_as_formula(statement, context)).lemma), "proved", evidence["proof"])


def _whole_turn(statement: Statement, evidence: Evidence, context: Context) -> Interval:
    """The values of g, for a map (cos g, sin g) whose image is shown to be the whole circle."""
    subject = read_as_formula(statement, context)
    (angle,) = _unrolled(subject).outputs
    # A turn without one of its ends still reaches every point of the circle.
    x, y = (read_symbolic_point(evidence[name], [side.closure() for side in subject.box], context) for name in "xy")
    inside = (all(side.includes(value(a, context)) for a, side in zip(p, subject.box, strict=True)) for p in (x, y))
    require(any(inside), "both points are outside the domain")
    excess = subtract(subtract(at(angle, y), at(angle, x)), ("*", "2", "pi"))
    require(bool(value(excess, context).low >= 0), "the angle may not make a whole turn")
    return bound(angle, subject.box, evidence["bound"], context)


@refutes("whole-circle", SECTION)
def whole_circle(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With a section s, g ∘ s would be a continuous injection of the circle into the line."""
    _whole_turn(statement, evidence, context)


@refutes("path-that-does-not-lift", COVERING)
def path_that_does_not_lift(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A covering lifts every path, so g would take every real value; but it is bounded on one side."""
    require(_whole_turn(statement, evidence, context) != LINE, "the angle may take every value")
    context.cite(LIFTING)


def half_plane(loop: Sequence[Expression], side: int) -> Expression:
    """What is positive in the half-plane that faces right, up, left or down, for `side` 0 to 3."""
    return ("*", "-1", loop[side % 2]) if side >= 2 else loop[side]


@proves("quarter-turns", WINDING)
def quarter_turns(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each piece of the loop stays in an open half-plane. Going from one to the next is a quarter turn, or none."""
    loop = read_expressions(statement["loop"], 1, context)
    require(len(loop) == 2, "a loop has two coordinates")
    gaps = [value(subtract(at(x, ["0"]), at(x, ["1"])), context) for x in loop]
    require(all(gap == Interval.point(ZERO) for gap in gaps), "the path may not close")
    sides = [integer(side, 0, 3) for side in evidence["sides"]]
    for piece, side in zip(cut(_TIMES, 0, evidence["cuts"]), sides, strict=True):
        bound(loop[1 - side % 2], piece, None, context)
        require(bound(half_plane(loop, side), piece, None, context).is_positive, "a piece may leave its half-plane")
    # Neighbouring pieces share a point, so their half-planes are never opposite.
    quarters = sum((after - before + 1) % 4 - 1 for before, after in zip(sides, [*sides[1:], sides[0]], strict=True))
    require(quarters == 4 * integer(statement["turns"], -(2**31), 2**31), "the loop winds another number of times")


@refutes("winding-obstruction", LIFTS)
def winding_obstruction(statement: Statement, evidence: Evidence, context: Context) -> None:
    """If g winds, its angle minus f changes by 2π or more in a turn, so passes an odd multiple of π: the error is 2."""
    cosine, sine = read_expressions(statement["loop"], 1, context)
    require_equal([("+", ("^", cosine, "2"), ("^", sine, "2"))], ["1"], _TIMES, evidence["equal"], context)
    require(bool(evidence["turns"] != 0 and rational(statement["error"]) <= 2), "such an error may be attained")
    context.derive(WINDING(statement["loop"], evidence["turns"]), "proved", evidence["proof"])


def _branch_point(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A map of the plane takes the value f(c) at c alone, and winds d times around it, |d| ≥ 2, as x goes round c.

    It then covers a disc around f(c). Every loop that avoids c has an image that winds a multiple of d times, so a
    circle in that disc, which winds once, has no lift. A section would give one, and so would a local inverse.
    """
    subject = read_as_formula(statement, context)
    require(len(subject.outputs) == len(subject.box) == 2, "the map must be from the plane to the plane")
    centre = [str(rational(x)) for x in evidence["centre"]]
    gaps = [subtract(output, at(output, centre)) for output in subject.outputs]
    # Each gap holds f(x) and f(c), so these bounds also show the map defined on the whole box.
    for part, hint in zip(punctured(subject.box, centre), evidence["apart"], strict=True):
        require(bound(squared_length(gaps), part, hint, context).is_positive, "the value may be taken twice")
    path = circle(centre, str(rational(evidence["radius"])))
    for x, side in zip(path, subject.box, strict=True):
        require(side.includes(bound(x, _TIMES, None, context)), "the circle may leave the domain")
    require(abs(evidence["turns"]) >= 2, "an injection may wind that often")
    context.derive(WINDING([at(gap, path) for gap in gaps], evidence["turns"]), "proved", evidence["proof"])
    context.cite("A map of a disc takes every value around which its boundary winds")


def squared_length(vector: Sequence[Expression]) -> Expression:
    return "+", *(("^", entry, "2") for entry in vector)


def circle(centre: Sequence[Expression], radius: Expression) -> list[Expression]:
    """Once around, for x1 in [0, 1]."""
    waves = [(wave, ("*", "2", "pi", "x1")) for wave in ("cos", "sin")]
    return [("+", x, ("*", radius, wave)) for x, wave in zip(centre, waves, strict=True)]


def punctured(box: Box, centre: Sequence[str]) -> Iterator[Box]:
    """Boxes that together hold every point but an interior one."""
    for axis, (side, x) in enumerate(zip(box, centre, strict=True)):
        below, above = side.split(rational(x))
        for half in (below._replace(high_closed=False), above._replace(low_closed=False)):
            yield [*box[:axis], half, *box[axis + 1 :]]


branch_point_has_no_section = refutes("branch-point-has-no-section", SECTION)(_branch_point)
branch_point = refutes("branch-point", LOCALLY_INJECTIVE)(_branch_point)
