"""What the searches about readouts share."""

from collections.abc import Callable, Iterable

from verify.certificates import Proof, proof
from verify.checks import injectivity
from verify.checks.findings import Finding, holds, proved
from verify.checks.formula.elimination import Elimination
from verify.checks.formula.structure import subject_of
from verify.checks.injectivity.search import Search
from verify.checks.injectivity.stability import stability
from verify.checks.scalar.budget import attempt
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import Box
from verify.kernel.claims import EMBEDDING
from verify.kernel.core import Claim
from verify.kernel.intervals import LINE
from verify.kernel.rules.formulas.elimination import CLOSED, CONTINUOUSLY
from verify.maps.graph import Graph, affine

Guess = Callable[[], Finding | None]
Decide = Callable[[Graph, Box, int], Finding | None]


def first_accepted(claim: Claim, graph: Graph, box: Box, guesses: Iterable[Guess]) -> Finding | None:
    """The first guess that the kernel accepts."""
    for guess in guesses:
        found = attempt(guess)()
        if found is not None and holds(claim(graph.exact, list(box)), found.verdict, found.proof):
            return found
    return None


@attempt
def eliminated(graph: Graph, box: Box, manner: int) -> Proof | None:
    """A formula's proof of being an embedding or a homeomorphism, by solving for its variables."""
    if graph.formula is None:
        return None
    solved = Elimination(Signs(), subject_of(graph, box), manner).run()
    rule = "closed-elimination" if manner == CLOSED else "continuous-elimination"
    return proof(rule, **solved.evidence) if solved.is_solved else None


def homeomorphism(graph: Graph) -> Proof | None:
    if graph.inputs != graph.outputs:
        return None
    return eliminated(graph, [LINE], CLOSED) or injectivity.prove_homeomorphism(graph)


def embedding(graph: Graph, box: Box, seed: int) -> Finding | None:
    """A proof that the map is injective with a continuous inverse."""
    reason = "It is injective, and its inverse is continuous on the image."

    def by_elimination() -> Finding | None:
        found = eliminated(graph, box, CONTINUOUSLY)
        return Finding("proved", found, reason) if found else None

    def by_stability() -> Finding | None:
        bound = stability(graph.exact, list(box))
        return proved(reason, "stable-embedding", bound=bound.value, proof=bound.proof) if bound else None

    def by_stages() -> Finding | None:
        cuts, stages, start = graph.cuts(), [], 0
        for stop in cuts[1:] if len(cuts) > 2 else ():
            is_whole = (start, stop) == (0, cuts[-1])
            if not is_whole and (found := embedding(graph.part(start, stop), [LINE], seed)):
                stages.append({"stop": stop, "proof": found.proof})
                start = stop
        return proved(reason, "embedded-stages", stages=stages) if start == cuts[-1] else None

    if graph.outputs < graph.inputs:
        return None
    answer = injectivity.decide(graph, [str(side) for side in box], seed).certificate
    if answer is None or answer["verdict"] != "proved":
        return None
    lemma = proof(answer["rule"], **answer["evidence"])
    guesses = [lambda: proved(reason, "embedded-injection", proof=lemma), by_elimination, by_stability, by_stages]
    return first_accepted(EMBEDDING, graph, box, guesses)


def onto_prefixes(graph: Graph, box: Box, seed: int, retract: bool) -> list[tuple[int, Proof | None]]:
    """Values up to which the map is a homeomorphism or, if `retract`, is onto with a section; the longest first."""
    found: list[tuple[int, Proof | None]] = [(0, None)]
    stages: list[dict[str, object]] = []
    for stop in graph.cuts()[1:] if all(side == LINE for side in box) else ():
        part = graph.part(found[0][0], stop)
        if part.inputs > part.outputs and retract and [layer.op for layer in part.layers] == ["affine"]:
            transposed = Graph.chain(part.outputs, [affine(part.layers[0]["weight"].T)])
            full = Search(seed).prove(transposed.exact, [LINE], thorough=False)
            lemma = full and full.proof
        else:
            lemma = homeomorphism(part)
        if lemma:
            stages = [*stages, {"stop": stop, "proof": lemma}]
            found.insert(0, (stop, proof("retracting-stages" if retract else "homeomorphic-stages", stages=stages)))
    return found
