"""The order in which the proofs and refutations of a formula's injectivity are tried."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from verify.certificates import proof
from verify.checks.findings import Finding, holds, proved
from verify.checks.formula import collisions, jacobians, structure
from verify.checks.formula.elimination import Elimination
from verify.checks.scalar.budget import STEPS, NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.kernel.claims import INJECTIVE
from verify.kernel.expressions import variable
from verify.kernel.rules.formulas.subjects import Subject

# A numerical search for collisions, which treats the formula as a layer like any other.
Collide = Callable[[Subject], Finding | None]


def is_scalar(subject: Subject) -> bool:
    return len(subject.box) == len(subject.outputs) == 1


def decide(subject: Subject, collide: Collide) -> Finding | None:
    """Whether a formula is injective. Each guess has a budget of its own, and must pass the kernel."""
    for search in _searches(subject, collide):
        found = attempt(search)()
        if found is not None and holds(INJECTIVE(*subject.lemma), found.verdict, found.proof):
            return found
    return None


def _searches(subject: Subject, collide: Collide) -> Iterator[Callable[[], Finding | None]]:
    yield lambda: collisions.on_lattice(subject)
    yield lambda: refute(subject, collide, thorough=False)
    yield lambda: by_elimination(subject)
    if not is_scalar(subject):
        yield lambda: collide(subject)
        yield lambda: by_jacobian(subject)
    yield lambda: refute(subject, collide, thorough=True)
    if not is_scalar(subject):
        yield lambda: collisions.turning(subject)
        yield lambda: collisions.turned_over(subject)


def by_elimination(subject: Subject) -> Finding:
    solved = Elimination(Signs(STEPS * min(len(subject.box) + 1, 8)), subject).run()
    if not solved.is_solved:
        raise NotFound
    if is_scalar(subject):
        reason = "It is continuous and strictly monotone: its derivative has one sign, and vanishes on no interval."
        return proved(reason, "elimination", **solved.evidence)
    found = proved("The output determines every input, one step at a time.", "elimination", **solved.evidence)
    return replace(found, steps=tuple(solved.notes[:50]))


def by_jacobian(subject: Subject) -> Finding:
    """On the outputs as they are, and then on what is left of them once monotone outer functions are undone."""
    signs = Signs(3 * STEPS)
    peeled = Elimination(signs, subject)
    peeled.invert()
    latest = list(range(len(subject.outputs)))
    for index, step in enumerate(peeled.steps, len(subject.outputs)):
        latest[step["known"]] = index
    inner = Subject([peeled.known[k] for k in latest], subject.box)
    with signs.trying(1 / 2):
        order, flips = jacobians.likely_p_matrix(inner)
        for place, flip in zip(order, flips, strict=True):
            if flip < 0:
                peeled.by_formula(("*", "-1", variable(latest[place])), ("*", "-1", inner.outputs[place]))
                latest[place] = len(peeled.known) - 1
        chosen = [latest[place] for place in order]
        lemma = jacobians.p_matrix(signs, Subject([peeled.known[k] for k in chosen], subject.box))
        reason = "Up to the order and signs of the outputs, " + (
            "every principal minor of its Jacobian is positive."
            if lemma["rule"] == "p-matrix"
            else "its Jacobian has a positive determinant and no negative principal minor."
        )
        return proved(reason, "partial-elimination", inner=chosen, proof=lemma, **peeled.evidence)
    lemma = jacobians.separation(signs, Subject([peeled.known[k] for k in latest], subject.box))
    reason = "Any two inputs lie in a box on which no Jacobian is singular, or in two boxes whose images are apart."
    return proved(reason, "partial-elimination", inner=latest, proof=lemma, **peeled.evidence)


def refute(subject: Subject, collide: Collide, thorough: bool) -> Finding | None:
    """A collision of the formula, of an inner function of it, or along an axis."""
    signs = Signs()
    if found := None if thorough else collisions.periodic(signs, subject):
        return found
    if is_scalar(subject):
        return collisions.folded(signs, subject, thorough)
    for inner, outer in collisions.inner_maps(subject):
        simpler = Subject(inner, subject.box)
        found = refute(simpler, collide, thorough) or (
            collide(simpler) if thorough and not is_scalar(simpler) else None
        )
        if found:
            evidence = structure.factorisation(signs, subject, inner, outer)
            reason = f"It depends on the input only through {', '.join(structure.text(g, subject) for g in inner)}. "
            by = proof("inner-collision", inner=inner, proof=found.proof, **evidence)
            return replace(found, proof=by, reason=reason + found.reason)
    for sides, line in collisions.axes(subject):
        if found := refute(line, collide, thorough):
            return collisions.on_axis(sides, found)
    return None
