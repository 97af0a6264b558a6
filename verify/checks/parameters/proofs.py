"""Proofs of a claim for a whole range of parameters."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from verify.checks.findings import Finding, holds, proved
from verify.checks.formula.search import by_elimination, by_jacobian
from verify.checks.identity import equality
from verify.checks.scalar import points
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.monotone import divergence, monotonicity
from verify.checks.scalar.signs import Signs
from verify.checks.spaces import homeomorphisms, sections
from verify.checks.spaces.common import Guess, formula, names, needed, wrapped
from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, read_expression, subtract
from verify.kernel.graph import Map
from verify.kernel.intervals import INFINITY, ZERO
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.rules.parameters import Family, corners, passed_on, pieces, stretched, with_continuous_inverses
from verify.kernel.spaces.claims import COVERING_ON, HOMEOMORPHISM_ONTO, INJECTIVE_ON, INVERSE_ON, SECTION_ON
from verify.maps.graph import Graph

MAX_HALVINGS = 2
MAX_CORNER_PARAMETERS = 4


def _by_corners(family: Family) -> Finding:
    if family.inverse or not family.domain.size == len(family.outputs) == 1 or family.domain.kind != "box":
        raise NotFound
    (function,), (side,) = family.outputs, family.domain.sides
    anchor = [next((end for end, closed in item.ends if closed), points.middle(item)) for item in family.ranges]
    listed = list(corners(function, family, anchor)) if len(anchor) <= MAX_CORNER_PARAMETERS else []
    left, right = (str(points.middle(half)) for half in side.split(points.middle(side)))
    change = subtract(*(at(function, [x, *map(str, anchor)]) for x in (right, left)))
    sign, evidence = points.sign_at(change, ZERO) or 1, []
    for corner, is_member in listed:
        rising = read_expression(("*", str(sign), corner), 1)
        evidence.append(monotonicity(Signs(), rising, side, strict=is_member))
        if is_member and family.claim is HOMEOMORPHISM_ONTO:
            evidence[-1]["ends"] = [divergence(Signs(), rising, end) for end in (-INFINITY, INFINITY)]
    reason = (
        f"It is affine in each parameter, and {'rises' if sign > 0 else 'falls'} at the ends of their ranges"
        f"{', without bound' * (family.claim is HOMEOMORPHISM_ONTO)}. So it does for all values between."
    )
    defined = Signs().defined(function, family.box).hint
    return proved(reason, "monotone-corners", direction=sign, anchor=anchor, defined=defined, corners=evidence)


def _as_graph(written: Map) -> Graph:
    return formula(written.inputs, written.layers[0]["expressions"])


def _passed_on(family: Family, seed: int) -> Finding:
    graph, domain, *rest = passed_on(family)
    if family.claim is INVERSE_ON:
        found = sections.given_inverse(_as_graph(graph), domain, _as_graph(rest[0]), seed)
    elif family.claim is HOMEOMORPHISM_ONTO:
        found = homeomorphisms.prove(_as_graph(graph), domain, rest[0])
    else:
        subject = Subject(graph.layers[0]["expressions"], family.box)
        found = attempt(by_elimination)(subject) or by_jacobian(subject)
    before = "Take the parameters for further inputs, which the map also outputs."
    return wrapped(needed(found), "parameters-passed-on", before)


def _displaced(family: Family, seed: int) -> Finding:
    from verify.checks.symbolic import from_sympy, to_sympy  # SymPy is slow to load

    box, inputs = family.box, names(family.domain.size)
    moves = [from_sympy(to_sympy(subtract(y, x)), len(box)) for x, y in zip(inputs, family.outputs, strict=True)]
    if not all(enclose(move, box).is_bounded for move in moves):
        raise NotFound
    equal = equality(Signs(), family.outputs, [("+", x, move) for x, move in zip(inputs, moves, strict=True)], box)
    found = needed(prove(replace(family, claim=INJECTIVE_ON, space=None), seed))
    before = "It moves points by a bounded amount, so it is onto once it is injective."
    return wrapped(found, "bounded-displacement", before, moves=moves, equal=equal)


def _rescaled(family: Family, inner: Expression, outer: Expression, seed: int) -> Finding:
    """With x = t/inner, and divided by outer, the map may be affine in its parameters, or free of them."""
    from verify.checks.symbolic import from_sympy, to_sympy  # SymPy is slow to load

    box, signs = family.box, Signs()
    undone = stretched(family.outputs, family, ("/", "1", inner), ("/", "1", outer))
    simpler = [from_sympy(to_sympy(output).expand(deep=False), len(box)) for output in undone]
    found = _by_corners(replace(family, outputs=simpler))
    equal = equality(signs, family.outputs, stretched(simpler, family, inner, outer), box)
    return wrapped(
        found,
        "rescaled-family",
        "Rescale the input and the output.",
        factors=[inner, outer],
        simpler=simpler,
        equal=equal,
    )


def _in_pieces(family: Family, seed: int, halvings: int) -> Finding:
    """A piece that keeps clear of 0 can be rescaled, and one that keeps clear of the ends has slopes to spare."""
    axis = halvings % len(family.ranges)
    cut = points.middle(family.ranges[axis])
    found = [needed(prove(piece, seed, halvings + 1)) for piece in pieces(family, axis, [cut])]
    reason = " ".join(dict.fromkeys(item.reason for item in found))
    return proved(reason, "range-in-pieces", axis=axis, cuts=[cut], proofs=[item.proof for item in found])


def _embedded(family: Family, seed: int) -> Finding:
    found = needed(prove(with_continuous_inverses(family, Context()), seed))
    return wrapped(found, "embedded-family", "Each of the maps has a continuous inverse.")


def _guesses(family: Family, seed: int, halvings: int) -> Iterator[Guess]:
    if family.claim in (SECTION_ON, COVERING_ON):
        yield partial(_embedded, family, seed)
        return
    yield partial(_by_corners, family)
    is_scalar = family.domain.is_whole and family.domain.size == len(family.outputs) == 1 and not family.inverse
    for name, side in zip(names(len(family.box))[1:], family.ranges, strict=True) if is_scalar else ():
        over: Expression = "/", "1", name
        for inner, outer in ((name, over), (over, name), (name, "1"), (over, "1")) if ZERO not in side else ():
            yield partial(_rescaled, family, inner, outer, seed)
    if family.claim is HOMEOMORPHISM_ONTO and family.domain.size == len(family.outputs) and not halvings:
        yield partial(_displaced, family, seed)
    yield partial(_passed_on, family, seed)
    if is_scalar and halvings < MAX_HALVINGS:
        yield partial(_in_pieces, family, seed, halvings)


def prove(family: Family, seed: int, halvings: int = 0) -> Finding | None:
    for guess in _guesses(family, seed, halvings):
        found = attempt(guess)()
        if found and holds(family.statement(), "proved", found.proof):
            return found
    return None
