"""Exp and Log undo each other: at every base point, in every dimension and at every curvature."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias

from flint import arb

from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, negate
from verify.kernel.numbers import rational
from verify.kernel.rejection import require
from verify.kernel.rules.geometry.plane import FIRST, SECOND, Plane, combine, require_identities
from verify.kernel.rules.geometry.terms import ORACLE, apply, precision, read_value

# Order "log-exp": Log_x(Exp_x v) = v whenever ‖v‖_x < radius. Order "exp-log": Exp_x(Log_x y) = y whenever
# dist(x, y) < radius and Log_x y is defined. Order "both": both. The radius is a positive number, "pi" or "inf".
ROUND_TRIP = Claim("round-trip", ("manifold", "order", "radius"))
ORDERS = ("log-exp", "exp-log", "both")

Word: TypeAlias = tuple[Any, ...]  # a product of matrices: letters, and ("exp" or "log", word)


def _ball(context: Context) -> None:
    """With t = tanh r, Exp_x v = x ⊕ w for a w of norm t/√c, and Log_x undoes r ↦ t on (−x) ⊕ y."""
    c, plane, x, y = "x1", Plane("x2", "x3", "x4"), FIRST, SECOND
    minus_x, total = ("-1", "0"), ("1", "1")
    margins, denominator = ("*", plane.margin(x, c), plane.margin(y, c)), plane.mobius_denominator(x, y, c)
    require_identities(
        context,
        (denominator, ("+", margins, ("*", c, plane.dot(total, total)))),  # so it is positive on the ball
        (plane.margin(plane.mobius(x, y, c), c), ("/", margins, denominator)),  # so x ⊕ y is in the ball
        *zip(plane.mobius(minus_x, plane.mobius(x, y, c), c), y, strict=True),
        *zip(plane.mobius(x, plane.mobius(minus_x, y, c), c), y, strict=True),
    )
    context.cite("tanh is a bijection of [0, ∞) onto [0, 1)")


def _quadric(sign: str, cos: str, sin: str, context: Context) -> None:
    """On ⟨x, x⟩ = sign: Exp_x(r u) = cos r x + sin r u, and Log_x y = r w/sin r with w = y − sign⟨x, y⟩ x."""
    cosine, sine = (cos, "x1"), (sin, "x1")
    frame = Plane(sign, "0", "1")  # of x and a unit tangent u
    image = combine(cosine, FIRST, sine, SECOND)
    tangent: list[Expression] = ["0", sine]
    height = "*", sign, frame.dot(FIRST, image)
    require_identities(
        context,
        (frame.dot(image, image), sign),
        (height, cosine),
        *zip(combine("1", image, negate(height), FIRST), tangent, strict=True),
    )
    ends = Plane(sign, ("*", sign, cosine), sign)  # of x and a point y at distance r
    unit = combine(("/", "1", sine), SECOND, ("/", negate(cosine), sine), FIRST)
    require_identities(
        context,
        (ends.dot(FIRST, unit), "0"),
        (ends.dot(unit, unit), "1"),
        *zip(combine(cosine, FIRST, sine, unit), SECOND, strict=True),
    )
    context.cite("cos is injective on [0, π], and cosh on [0, ∞)")


def _reduced(word: Word) -> Word:
    """The product with S S⁻¹, S⁻¹ S, exp log and log exp cancelled."""
    letters: list[object] = []
    for factor in word:
        parts = [factor]
        if isinstance(factor, tuple):
            inside = _reduced(factor[1])
            undone = len(inside) == 1 and {factor[0], inside[0][0]} == {"exp", "log"}
            parts = inside[0][1] if undone else [(factor[0], inside)]
        for part in parts:
            if letters and (letters[-1], part) in (("S", "S⁻¹"), ("S⁻¹", "S")):
                letters.pop()
            else:
                letters.append(part)
    return tuple(letters)


def _matrices(context: Context) -> None:
    """With S = √x, both maps are M ↦ S f(S⁻¹ M S⁻¹) S."""

    def conjugated(function: str, word: Word) -> Word:
        return "S", (function, ("S⁻¹", *word, "S⁻¹")), "S"

    for outer, inner in (("log", "exp"), ("exp", "log")):
        require(_reduced(conjugated(outer, conjugated(inner, ("M",)))) == ("M",), "the product does not reduce")
    context.cite("The spectral theorem: exp and log are inverse between symmetric and positive definite matrices")


_sphere = partial(_quadric, "1", "cos", "sin")

# Each manifold's identities, and whether it has a cut locus, which is then at distance π or more.
ARGUMENTS: Mapping[str, tuple[Callable[[Context], None], bool]] = {
    "poincare": (_ball, False),
    "hyperboloid": (partial(_quadric, "-1", "cosh", "sinh"), False),
    "spd": (_matrices, False),
    "sphere": (_sphere, True),
    "circle": (_sphere, True),
    "torus": (_sphere, True),
}


def _radius(statement: Statement) -> arb:
    require(statement["order"] in ORDERS, f"the order is one of {ORDERS}")
    text = statement["radius"]
    radius = arb.pos_inf() if text == "inf" else arb.pi() if text == "pi" else arb(rational(text))
    require(radius > 0, "the radius is positive")
    return radius


@proves("inverse-closed-forms", ROUND_TRIP)
def inverse_closed_forms(statement: Statement, evidence: Evidence, context: Context) -> None:
    identities, has_cut_locus = ARGUMENTS[statement["manifold"]]
    before_cut_locus = _radius(statement) < arb.pi() or statement["radius"] == "pi"
    require(before_cut_locus or not has_cut_locus or statement["order"] == "exp-log", "the cut locus is in the way")
    identities(context)
    context.cite(ORACLE)


@refutes("shorter-path", ROUND_TRIP)
def shorter_path(statement: Statement, evidence: Evidence, context: Context) -> None:
    """‖Log_x y‖ = dist(x, y), so Log_x(Exp_x v) ≠ v if Exp_x v is nearer than ‖v‖."""
    require(statement["order"] != "exp-log", "this says nothing about Exp∘Log")
    manifold = statement["manifold"]
    with precision(evidence):
        x, v, *c = (read_value(value, context) for value in evidence["arguments"])
        length = apply(f"{manifold}.inner", [x, v, v, *c], context).sqrt()
        distance = apply(f"{manifold}.dist", [x, apply(f"{manifold}.exp", [x, v, *c], context), *c], context)
        require(length < _radius(statement), "the tangent may be longer than the radius")
        require(distance < length, "the geodesic may still be the shortest path")
