"""Proofs that a layer graph is a homeomorphism of R^m onto R^m."""

from itertools import pairwise

from verify.certificates import Proof, proof
from verify.checks.findings import attempt, holds
from verify.checks.injectivity.search import Search
from verify.checks.injectivity.stability import stability
from verify.checks.scalar import budget, prove_onto_line
from verify.checks.scalar.monotone import divergence
from verify.checks.scalar.signs import Signs
from verify.kernel.core import Context, Evidence
from verify.kernel.expressions import read_expression
from verify.kernel.graph import Map
from verify.kernel.intervals import INFINITY, LINE
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.rules.networks.symmetric import radial_profile
from verify.maps.graph import Graph, cuts


def prove_homeomorphism(graph: Graph) -> Proof | None:
    """A proof of `kernel.layers.claims.HOMEOMORPHISM(graph.statement())`, or None."""
    if graph.unknown or graph.inputs != graph.outputs:
        return None
    whole, search = graph.exact, Search(0)
    square = [value for value in cuts(whole) if whole.sizes[value] == whole.inputs]
    stages = [{"stop": stop, "proof": _stage(whole.part(start, stop), search)} for start, stop in pairwise(square)]
    if all(stage["proof"] for stage in stages):
        return proof("homeomorphic-stages", stages=stages)
    return _stage(whole, search) if len(stages) > 1 else None


@attempt
def _stage(graph: Map, search: Search) -> Proof | None:
    layer, guesses = graph.layers[0], []
    if len(graph.layers) == 1 and (layer.op == "activation" or (layer.op == "formula" and graph.inputs == 1)):
        onto = prove_onto_line(layer["expression"] if layer.op == "activation" else layer["expressions"][0])
        guesses += [proof("homeomorphic-activation", proof=onto)] if onto else []
    if any(len(layer.sources) > 1 for layer in graph.layers):
        guesses.append(proof("continuous-recovery"))
    if found := next((guess for guess in guesses if holds(HOMEOMORPHISM(graph), "proved", guess)), None):
        return found
    injective = search.prove(graph, [LINE], thorough=True)
    if injective and injective.proof["rule"] == "radial-blocks":
        return _radial(graph, injective.proof["evidence"])
    for because in ("piecewise-affine", "bounded") if injective else ():
        guess = proof("injective-with-closed-image", because=because, proof=injective and injective.proof)
        if holds(HOMEOMORPHISM(graph), "proved", guess):
            return guess
    bound = stability(graph, [LINE]) if injective else None
    return proof("stable-onto", bound=bound.value, proof=bound.proof) if bound else None


@budget.attempt
def _radial(graph: Map, evidence: Evidence) -> Proof:
    profile = read_expression(radial_profile(graph, list(evidence["centre"]), evidence["width"], Context()), 1)
    return proof("radial-homeomorphism", diverges=divergence(Signs(), profile, INFINITY), **evidence)
