"""What the searches about spaces share: spelling spaces and small maps, and asking the kernel about a guess."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from flint import ctx

from verify.certificates import Proof, encode, proof
from verify.checks.findings import STEPS, Finding
from verify.checks.scalar.budget import NotFound, attempt
from verify.kernel import Rejected
from verify.kernel.core import MALFORMED, PRECISION, Claim, Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, variable
from verify.kernel.graph import expressions
from verify.kernel.intervals import read_box
from verify.kernel.spaces.sets import WITH_RADIUS, Space
from verify.kernel.spaces.subjects import lemma
from verify.maps import spaces as typed
from verify.maps.formula import Formula
from verify.maps.graph import Graph

FORMULA_STEPS = 12_000_000  # for one guess about a small map, so that a wrong one is given up quickly

Guess: TypeAlias = Callable[[], Finding | None]


def from_typed(space: typed.Space) -> Space:
    """The kernel's space for one that a user typed."""
    if isinstance(space, typed.Box):
        return Space.box(read_box(space.sides), len(space.sides))
    radius: Expression = "^", str(space.curvature), "-1/2"
    size = enclose(radius)
    return Space(space.name, space.shape, str(size.low) if size.is_point else radius)


def spelled(space: Space | None) -> Any:
    """A space as certificates hold it."""
    if space is None:
        return None
    if space.kind == "box":
        return sides_of(space)
    named = {"kind": space.kind, "shape": list(space.shape)}
    return named | {"radius": space.radius} if space.kind in WITH_RADIUS else named


def sides_of(space: Space) -> list[str]:
    """The box around a space, with a side for each coordinate, as the searches about boxes take it."""
    sides = [str(side) for side in space.enclosing_box()]
    return sides * (space.size // len(sides))


def names(count: int) -> list[Expression]:
    return [variable(k) for k in range(count)]


def formula(inputs: int, outputs: Sequence[Expression]) -> Graph:
    return Graph.of_formula(Formula(inputs, tuple(outputs)))


def written(graph: Graph) -> list[Expression]:
    """The outputs of a small map; raises `Rejected` for a large one, or one with a layer that has no expression."""
    return expressions(graph.exact, Context(steps=FORMULA_STEPS // 4))


def after(first: Graph, second: Graph) -> Graph:
    """second ∘ first, with its layers in the order in which the kernel composes them."""
    shift = len(first.layers)
    moved = (replace(layer, sources=tuple(source + shift for source in layer.sources)) for layer in second.layers)
    return Graph(first.inputs, (*first.layers, *moved))


def has_spectral(graph: Graph) -> bool:
    return any(layer.op == "spectral" for layer in graph.layers)


def accepts(claim: Claim, subject: Sequence[object], verdict: str, by: Proof, steps: int = STEPS) -> bool:
    """Whether the kernel accepts a proof of the claim about these graphs and spaces."""
    encoded, sidecars = encode(by)
    fields = [item.exact if isinstance(item, Graph) else item for item in subject]
    try:
        with ctx.workprec(PRECISION):
            lemma(claim, fields, verdict, encoded, Context(sidecars.__getitem__, steps))
    except (Rejected, *MALFORMED):
        return False
    return True


def tried(claim: Claim, subject: Sequence[object], rule: str, **evidence: object) -> Proof:
    """The proof by this rule, if the kernel accepts it; or raises `NotFound`."""
    by = proof(rule, **evidence)
    if not accepts(claim, subject, "proved", by, FORMULA_STEPS):
        raise NotFound
    return by


@attempt
def first(claim: Claim, subject: Sequence[object], guesses: Iterable[Guess]) -> Finding | None:
    """The first guess that the kernel accepts."""
    for guess in guesses:
        found = attempt(guess)()
        if found is not None and accepts(claim, subject, found.verdict, found.proof):
            return found
    return None


def needed(found: Finding | None, verdict: str = "proved") -> Finding:
    """A lemma without which a guess is given up."""
    if found is None or found.verdict != verdict:
        raise NotFound
    return found


def wrapped(found: Finding, rule: str, before: str = "", **evidence: object) -> Finding:
    """The same verdict, by a rule that takes this one for its lemma. Its points belong to another map."""
    reason = f"{before} {found.reason}".strip()
    return Finding(found.verdict, proof(rule, proof=found.proof, **evidence), reason, found.steps)
