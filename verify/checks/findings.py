"""What a search about a map finds, and the kernel's opinion of a guess."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from flint import ctx, fmpq

from verify.certificates import Proof, encode, proof
from verify.guesses import probably
from verify.kernel import Rejected
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import MALFORMED, PRECISION, Context
from verify.kernel.graph import Map, work
from verify.kernel.layers.ranges import Box
from verify.maps.numeric import Floats, to_float

P = ParamSpec("P")
T = TypeVar("T")

# Searches leave the kernel room for the rules that will wrap their proofs.
STEPS = 150_000_000


@dataclass(frozen=True)
class Finding:
    """A verdict with its proof and the argument in words. `witness` is an exact collision, `near` one in floats."""

    verdict: str
    proof: Proof
    reason: str
    steps: tuple[str, ...] = ()
    witness: tuple[list[fmpq], list[fmpq]] | None = None
    near: tuple[Floats, Floats] | None = None


def proved(reason: str, rule: str, **evidence: object) -> Finding:
    return Finding("proved", proof(rule, **evidence), reason)


def refuted(reason: str, rule: str, **evidence: object) -> Finding:
    return Finding("refuted", proof(rule, **evidence), reason)


def attempt(search: Callable[P, T]) -> Callable[P, T | None]:
    """Run a search at the kernel's precision; None if the kernel's helpers refuse the map or run out of steps."""

    @wraps(search)
    def run(*arguments: P.args, **options: P.kwargs) -> T | None:
        try:
            with ctx.workprec(PRECISION), np.errstate(all="ignore"):
                return search(*arguments, **options)
        except (Rejected, np.linalg.LinAlgError):  # a factorisation fails where the floats overflowed
            return None

    return run


def holds(statement: Mapping[str, Any], verdict: str, by: Proof, steps: int = STEPS) -> bool:
    """Whether the kernel accepts a proof. The statement holds the kernel's own objects, so weights are read once."""
    encoded, sidecars = encode(by)
    try:
        with ctx.workprec(PRECISION):
            Context(sidecars.__getitem__, steps).derive(statement, verdict, encoded)
    except (Rejected, *MALFORMED):
        return False
    return True


def checked(graph: Map, box: Box, finding: Finding, steps: int = STEPS) -> Finding | None:
    """The finding about injectivity, if the kernel accepts it."""
    return finding if holds(INJECTIVE(graph, box), finding.verdict, finding.proof, steps) else None


def guessed(graph: Map, box: Box, finding: Finding) -> Finding | None:
    """As `checked`, for a proof that is costly to check and seldom wrong. The runner may check it just once."""
    return finding if probably(lambda: checked(graph, box, finding) is not None) else None


def collision(graph: Map, box: Box, layer: int, x: list[fmpq], y: list[fmpq]) -> Finding | None:
    """The refutation by this pair, if the kernel finds that it collides at the layer."""
    reason = f"{show_pair(x, y)} have exactly the same {output_of(graph, layer)}."
    return checked(graph, box, Finding("refuted", proof("collision", x=x, y=y, layer=layer), reason, witness=(x, y)))


def output_of(graph: Map, layer: int) -> str:
    return "output" if layer == len(graph.layers) else f"value after {graph.layers[layer - 1].label}"


def show_point(point: Sequence[fmpq] | Floats, digits: int = 6) -> str:
    """Short fractions exactly, and other numbers to some digits after a tilde."""

    def show(entry: object) -> str:
        if isinstance(entry, fmpq):
            return str(entry) if entry.height_bits() <= 20 else f"~{to_float(entry):.{digits}g}"
        return f"{entry:.{digits}g}"

    return show(point[0]) if len(point) == 1 else f"({', '.join(map(show, point))})"


def show_pair(x: Sequence[fmpq] | Floats, y: Sequence[fmpq] | Floats) -> str:
    """The subject of a sentence about two inputs, with enough digits to tell them apart."""
    if len(x) > 6:
        return "Two inputs of the domain"
    digits = 17 if max(abs(float(a - b)) for a, b in zip(x, y, strict=True)) < 1e-4 else 6
    return f"The inputs {show_point(x, digits)} and {show_point(y, digits)}"


def total_work(graph: Map) -> int:
    """About how many operations one evaluation takes."""
    return sum(layer.size**2 if layer.op == "exp_affine" else work(layer) for layer in graph.layers)
