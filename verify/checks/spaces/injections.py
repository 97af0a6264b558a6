"""Proofs that one stage is injective on a space."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verify.certificates import Proof, proof
from verify.checks import injectivity
from verify.checks.findings import Finding, proved
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import fitting, points, profiles
from verify.checks.spaces.common import Guess, after, formula, has_spectral, names, needed, sides_of, tried, wrapped
from verify.kernel import rational
from verify.kernel.expressions import negate
from verify.kernel.graph import LINEAR
from verify.kernel.rules.spaces.images import symmetric_matrices
from verify.kernel.rules.spaces.injections import on_affine_hull
from verify.kernel.spaces.claims import INVERSE_ON
from verify.kernel.spaces.sets import MAX_DETERMINANT, Space
from verify.maps.graph import Graph, ModelLayer, affine
from verify.results import Proposal


def finding_of(proposal: Proposal) -> Finding | None:
    """What a search about boxes proposed, as a lemma."""
    if (given := proposal.certificate) is None:
        return None
    pair = proposal.fields.get("witness")
    witness = pair and (list(map(rational, pair["x"])), list(map(rational, pair["y"])))
    steps = tuple(proposal.fields.get("steps", ()))
    return Finding(given["verdict"], proof(given["rule"], **given["evidence"]), proposal.reason, steps, witness)


def on_a_box(graph: Graph, box: Space, seed: int) -> Finding | None:
    """The verdict of the searches about boxes on the box around a space."""
    return None if has_spectral(graph) else finding_of(injectivity.decide(graph, sides_of(box), seed))


def _affine_hull(domain: Space) -> Graph | None:
    """The map that the kernel puts in front to keep within the least plane that holds the domain."""
    if domain.kind == "simplex":
        free = names(domain.dimension)
        return formula(len(free), [*free, ("+", "1", *map(negate, free))])
    if domain.kind in ("sym", "spd"):
        (layer,) = symmetric_matrices(domain.shape[0]).layers
        return Graph.chain(domain.dimension, [ModelLayer("select", dict(layer.fields), name="the upper triangle")])
    return None


def _on_the_box_around(graph: Graph, box: Space, seed: int) -> Finding:
    """The search is spared where the map plainly is no injection on the box."""
    if graph.outputs < graph.inputs or not np.isfinite(graph.evaluate(points.sample(box, 64))).all():
        raise NotFound
    return needed(on_a_box(graph, box, seed))


def around(graph: Graph, domain: Space, seed: int) -> Finding:
    hull = _affine_hull(domain)
    if hull is None:
        found = _on_the_box_around(graph, Space.box(domain.enclosing_box(), domain.size), seed)
        return wrapped(found, "injective-around", "It is injective on the whole box around the domain.", hull=False)
    box = Space.box(on_affine_hull(graph.exact, domain)[1], hull.inputs)
    found = _on_the_box_around(after(hull, graph), box, seed)
    before = f"The domain lies in a plane of {hull.inputs} dimensions, and it is injective on a box around it there."
    return wrapped(found, "injective-around", before, hull=True)


def round_trip(graph: Graph, domain: Space, inverse: Graph) -> Proof:
    return tried(INVERSE_ON, (graph, domain, inverse), "round-trip-on")


def by_inverse(graph: Graph, domain: Space) -> Finding:
    for inverse in fitting.left_inverses(graph, domain):
        try:
            lemma = round_trip(graph, domain, inverse)
        except NotFound:
            continue
        shown = str(inverse.formula)
        reason = f"{shown if len(shown) <= 160 else 'A formula'}, as a function of the output, gives the input back."
        return proved(reason, "left-inverse", inverse=inverse.statement(), proof=lemma)
    raise NotFound


def by_profile(graph: Graph, domain: Space, seed: int) -> Finding | None:
    profile = profiles.profile_of(graph, domain)
    found = on_a_box(formula(1, [profile.function]), Space.box([profile.interval], 1), seed)
    if found is None:
        return None
    rule, holds = ("injective-profile", "is") if found.verdict == "proved" else ("colliding-profile", "is not")
    before = f"{profiles.described(profile)} That function {holds} injective."
    return wrapped(found, rule, before, function=profile.function)


def by_monotony(graph: Graph, domain: Space) -> Finding:
    """The inverse of the Jacobian at the centre, rounded, turns the map into one that should be monotone."""
    if domain.kind != "ball" or not domain.size <= min(graph.outputs, MAX_DETERMINANT):
        raise NotFound
    steps = np.eye(domain.size) * points.radius_of(domain) / 2**20
    slopes = np.nan_to_num(graph.evaluate(steps) - graph.evaluate(-steps)).T / (2 * steps[0, 0])
    mixing = Graph.chain(graph.outputs, [affine(np.round(np.linalg.pinv(slopes) * 2**10) / 2**10)])
    reason = "After one matrix, its Jacobian has a positive definite symmetric part all over the convex domain."
    return proved(reason, "monotone-operator", mixing=mixing.statement())


def is_left_to_its_profile(graph: Graph, domain: Space) -> bool:
    """A radial model is injective exactly when its profile is, and that is no easier to see in several variables."""
    return not graph.formula and attempt(profiles.profile_of)(graph, domain) is not None


def guesses(graph: Graph, domain: Space, seed: int) -> Iterator[Guess]:
    """The quick and exact arguments first."""
    yield partial(by_profile, graph, domain, seed)
    if domain.kind == "box":
        yield partial(on_a_box, graph, domain, seed)
        return
    if is_left_to_its_profile(graph, domain):
        return
    is_affine = all(layer.op in LINEAR for layer in graph.layers)
    if not is_affine and (graph.formula or graph.outputs < graph.inputs or len(graph.layers) > 4):
        yield partial(by_inverse, graph, domain)
    yield partial(around, graph, domain, seed)
    yield partial(by_inverse, graph, domain)
    yield partial(by_monotony, graph, domain)
