"""Questions about one map, given as a `formula` or as `layers`, and about formulas."""

from functools import partial

from verify.certificates import certificate
from verify.checks import on_spaces
from verify.checks.formula.relations import identity, inequality
from verify.checks.injectivity import decide, prove_homeomorphism
from verify.checks.spaces.proposals import answer
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.maps.case_graph import read_graph
from verify.maps.domain import Domain, read_domain
from verify.maps.formula import Formula, read_formula
from verify.maps.graph import Graph
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds import Search
from verify.statements import sentence


def domain(spec: Spec, inputs: int) -> Domain:
    with spec.field("domain"):
        return read_domain(spec.text("domain", None), inputs)


def map_on_domain(spec: Spec) -> tuple[Graph, Domain]:
    graph = read_graph(spec)
    return graph, domain(spec, graph.inputs)


def on_a_space(spec: Spec, property: str) -> Search | None:
    """The search for a case whose `domain` is a named space, or that has a `space` of targets."""
    text, targets = spec.text("domain", None), spec.text("space", None)
    if not on_spaces.is_named(text) and targets is None:
        return None
    graph = read_graph(spec)
    with spec.field("domain"):
        graph = on_spaces.widened(graph, text)
        on_spaces.read_domain(text, graph)
    with spec.field("space"):
        return partial(answer, on_spaces.question(graph, property, text, targets, None))


def formula(spec: Spec, name: str, outputs: int | None = None) -> Formula:
    """Any formula or, if `outputs` is given, that many functions of x."""
    with spec.field(name):
        found = read_formula(spec.text(name))
    if outputs is not None and (found.inputs, len(found.outputs)) != (1, outputs):
        raise spec.error(name, f"expected {outputs} function{'s' * (outputs > 1)} of x alone")
    return found


def injective_case(spec: Spec) -> Search:
    """Is a map injective on its `domain`? The map is a `formula`, or `layers` as in docs/models.md."""
    if search := on_a_space(spec, "injective"):
        return search
    graph = read_graph(spec)
    with spec.field("domain"):
        return partial(decide, graph, read_domain(spec.text("domain", None), graph.inputs))


def _search(graph: Graph, seed: int) -> Proposal:
    statement = HOMEOMORPHISM(graph.statement())
    claim = sentence(statement, *graph.notes)
    by = prove_homeomorphism(graph)
    if by is None:
        return Proposal("homeomorphism", claim, 'No rule proves it. The kind "injective" looks for a collision.')
    reason = "Each stage is continuous, injective and onto, so the stages can be undone one by one."
    return Proposal("homeomorphism", claim, reason, certificate(statement, "proved", by))


def homeomorphism_case(spec: Spec) -> Search:
    """Is a map a homeomorphism of R^m onto R^m, or of a `domain` onto a `space`? It is a `formula`, or `layers`."""
    if "space" in spec and (search := on_a_space(spec, "homeomorphism")):
        return search
    graph = read_graph(spec)
    if graph.inputs != graph.outputs:
        raise spec.error("", f"the map has {graph.inputs} inputs but {graph.outputs} outputs")
    return partial(_search, graph)


def identity_case(spec: Spec) -> Search:
    """Are the formulas `left` and `right` the same function on the `domain`?"""
    left, right = formula(spec, "left"), formula(spec, "right")
    if len(left.outputs) != len(right.outputs):
        raise spec.error("right", f"expected {len(left.outputs)} outputs, as on the left")
    return partial(identity, left, right, domain(spec, max(left.inputs, right.inputs)))


def inequality_case(spec: Spec) -> Search:
    """Is `left` at most `right` on the whole `domain`? Both are functions of x."""
    return partial(inequality, formula(spec, "left", outputs=1), formula(spec, "right", outputs=1), domain(spec, 1))
