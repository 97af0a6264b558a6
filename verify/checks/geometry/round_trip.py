"""Log∘Exp and Exp∘Log on a built-in manifold: for all inputs by an identity, or at samples in high precision."""

from fractions import Fraction

import numpy as np

from verify.certificates import accepted, certificate, proof
from verify.checks.geometry.agreement import Equation, argument, call, compare, exact_point, exact_tangent, numbers
from verify.checks.geometry.spaces import Space
from verify.kernel.rules.geometry.round_trips import ARGUMENTS, ROUND_TRIP
from verify.kernel.rules.geometry.terms import Term
from verify.oracle import OutsideDomain, Unresolved
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.geometry import EQUATIONS

PI_ABOVE = Fraction(314159265358979323846264338327950289, 10**35)

_SPHERE = [
    "Write a tangent as r u with u a unit vector, and substitute C = cos r and S = sin r, so that S² = 1 − C².",
    "Then y = C x + S u has x·y = C and y − (x·y) x = S u. While r < π, C determines r and S > 0, so Log returns r u.",
    "Conversely, if x·y = C then u = (y − C x)/S is a unit tangent at x, and C x + S u = y.",
]
STEPS = {
    "poincare": [
        "Substitute t = tanh r, which pairs each tangent v with a point w of the ball so that Exp_x v = x ⊕ w.",
        "Log_x y reverses that pairing on (−x) ⊕ y.",
        "What remains is (−x) ⊕ (x ⊕ w) = w and x ⊕ ((−x) ⊕ y) = y: polynomial identities in c, x·x, x·y and y·y.",
    ],
    "hyperboloid": [
        "Scale to c = 1, write a tangent as r u with ‖u‖ = 1, and substitute E = exp r in C = cosh r and S = sinh r.",
        "Then y = C x + S u has −⟨x, y⟩ = C and y + ⟨x, y⟩ x = S u. C determines r, so Log returns r u.",
        "Conversely, if −⟨x, y⟩ = C then u = (y − C x)/S is a unit tangent at x, and C x + S u = y.",
    ],
    "spd": [
        "Substitute S = √x. Both maps are M ↦ S f(S⁻¹ M S⁻¹) S, with f = exp or log.",
        "In either composition S⁻¹ S cancels, then exp and log do, then S S⁻¹: only M is left.",
    ],
    "sphere": _SPHERE,
    "circle": ["The circle is the sphere of dimension 1.", *_SPHERE],
    "torus": ["Each angle moves on its own circle, the sphere of dimension 1, by no more than ‖v‖.", *_SPHERE],
}


def symbolic(space: Space, order: str, radius: str, seed: int) -> Proposal:
    """For every dimension, curvature and base point. `radius` is an exact number, "pi" or "inf"."""
    statement = ROUND_TRIP(space.name, order, radius)
    claim = sentence(statement)
    proved = certificate(statement, "proved", proof("inverse-closed-forms"))
    if accepted(proved):
        reason = "An exact identity after a substitution, in every dimension."
        return Proposal("round-trip", claim, reason, proved, fields={"steps": STEPS[space.name]})
    if space.name not in ARGUMENTS:
        return Proposal(
            "round-trip", claim, "The kernel has no identity for this metric. Try method = 'high-precision'."
        )
    # Half way from the cut locus to the radius, along an axis, where the torus has its nearest cut point.
    length = Fraction(4) if radius == "inf" else min(Fraction(4), (Fraction(radius) + PI_ABOVE) / 2)
    x = space.origin
    v = np.full(x.shape, Fraction(0), dtype=object)
    v.flat[-1] = length
    refuted = certificate(
        statement, "refuted", proof("shorter-path", arguments=[numbers(x), numbers(v)], precision=256)
    )
    reason = (
        f"A tangent of length {float(length):.6g} passes the cut locus at π. Its end is then only "
        f"{2 * np.pi - float(length):.6g} away, by the other way round, and Log returns that shorter path."
    )
    if accepted(refuted):
        return Proposal("round-trip", claim, reason, refuted)
    return Proposal("round-trip", claim, "The radius is too near π to tell which side it is on. Write radius = 'pi'.")


def terms(space: Space, order: str, between: str | None = None) -> tuple[Term, Term]:
    """The round trip of input 1 from base point input 0, and what it should return.

    `between` names a dtype to which the first map's result is rounded.
    """
    x, start = argument(0), argument(1)
    outer, inner = order.split("-")
    # In a group, the exact point is itself found by a round trip, so the one that is compared must start from it.
    halfway = call(space, inner, x, exact_point(space, start) if space.manifold.group and inner == "log" else start)
    trip = call(space, outer, x, [between, halfway] if between else halfway)
    if inner == "exp":
        return trip, exact_tangent(space, x, start)
    if space.manifold.any_basis and space.manifold.embedded:
        # Exp may return any basis of y's subspace. The spans are equal exactly when projecting y onto Exp's leaves y.
        return ["subtract", start, call(space, "tangent", trip, start)], start
    return trip, exact_point(space, start)


def high_precision(space: Space, order: str, radius: float, count: int, digits: int, seed: int) -> Proposal:
    """At `count` base points, with distances that fall from the radius to a millionth of it, slowly at first."""
    note = f"That is {EQUATIONS[order]} on {space}, out to {space.manifold.measure} {radius:g}."
    claim = f"On {space}, {EQUATIONS[order]} to {digits} digits, out to {space.manifold.measure} {radius:g}."
    generator, samples = np.random.default_rng(seed), []
    for length in radius * 1e-6 ** (np.linspace(0, 1, count) ** 3):
        x = space.base_point(generator)
        v = space.tangent(x, length, generator)
        try:
            samples.append([x, v if order == "log-exp" else space.true("exp", x, v)])
        except (OutsideDomain, Unresolved) as error:
            return Proposal("round-trip", claim, f"No point could be sampled at distance {length:.3g}: {error}.")
    return compare([Equation("the round trip", *terms(space, order), samples)], digits).proposal("round-trip", note)
