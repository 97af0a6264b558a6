"""From findings to proposals: the verdict on the whole map, and then one on each of its layers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from verify.certificates import certificate, exact
from verify.checks import formula
from verify.checks.findings import Finding, attempt
from verify.checks.injectivity.boxes import loose_enclosures, read_sides, spell
from verify.checks.injectivity.matrices import is_linear
from verify.checks.injectivity.search import Search
from verify.checks.injectivity.stability import stability
from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Statement
from verify.kernel.intervals import LINE
from verify.kernel.layers.claims import STABLE
from verify.kernel.layers.ranges import DETAIL, Box, spread
from verify.maps.graph import Graph
from verify.maps.steps import Step, steps
from verify.printing import show_domain
from verify.results import Proposal
from verify.statements import sentence

MAX_EXPLICIT_LAYER = 64  # a larger layer is refuted by the quickest argument, with or without a pair


def stated_domain(box: Box, inputs: int) -> list[str]:
    return spell(spread(box, inputs) if inputs <= DETAIL else box)


def show_box(box: Box, inputs: int) -> str:
    text = show_domain(spell(box)) + (f"^{inputs}" if len(box) < inputs else "")
    return text if len(text) <= 120 else "the given box"


def _statement(graph: Graph, box: Box) -> Statement:
    return INJECTIVE(graph.statement(), stated_domain(box, graph.inputs))


def _claim(graph: Graph, box: Box, *notes: str) -> str:
    return sentence(_statement(graph, box), *notes, *graph.notes)


def _proposal(name: str, claim: str, graph: Graph, box: Box, found: Finding) -> Proposal:
    fields: dict[str, object] = {"steps": list(found.steps)} if found.steps else {}
    if found.witness:
        fields["witness"] = {axis: list(map(exact, point)) for axis, point in zip("xy", found.witness, strict=True)}
    elif found.near:
        fields["near_collision"] = {axis: point.tolist() for axis, point in zip("xy", found.near, strict=True)}
    if (found.witness or found.near) and graph.input_shape and len(graph.input_shape) > 1:
        fields["input_shape"] = list(graph.input_shape)
    whole = certificate(_statement(graph, box), found.verdict, found.proof)
    return Proposal(name, claim, found.reason, whole, fields=fields)


def _unknown(graph: Graph) -> str:
    names = ", ".join(graph.unknown[:8])
    return f"No rule knows the operator{'s' * (len(graph.unknown) > 1)} {names}, at least as used here."


def whole(graph: Graph, box: Box, search: Search) -> Proposal:
    """The verdict on the whole map."""
    claim = _claim(graph, box)
    if graph.unknown:
        return Proposal("injective", claim, _unknown(graph) + " Check the parts around it with --from and --to.")
    found = search.decide(graph.exact, box)
    if found is None:
        reason = (
            "No rule proves it, and the search for a collision found none within its budget. "
            "Try a smaller --domain, another --seed, or a part of the model with --from and --to."
        )
        return Proposal("injective", claim, reason)
    return _proposal("injective", claim, graph, box, found)


def _judge(graph: Graph, step: Step, start: int, box: Box, search: Search) -> Proposal:
    part, name = graph.part(start, step.stop), step.name
    subject = f"the layer {step.name} ({step.kind})"
    first = next((layer.label for layer in part.exact.layers if layer.op != "constant"), step.name)
    if first != part.exact.layers[-1].label:
        subject = f"the block from {first} to {step.name} ({step.kind})"
    reach = "" if box == [LINE] or start == 0 else ", and the box holds all the inputs that reach it"
    claim = _claim(part, box, f"The map is {subject}{reach}.")
    if part.unknown:
        return Proposal(name, claim, _unknown(part))
    found = search.decide(part.exact, box, explicit=part.inputs <= MAX_EXPLICIT_LAYER)
    if found is None:
        return Proposal(name, claim, "No rule proves it, and no collision was found within the budget.")
    if found.verdict == "refuted" and start:
        found = replace(found, reason=found.reason + " This is about the layer alone: earlier layers may avoid it.")
    return _proposal(name, claim, part, box, found)


def layers(graph: Graph, box: Box, search: Search) -> Iterator[Proposal]:
    """A verdict for each layer. An activation that loses something alone is judged with the widening before it."""
    boxes = loose_enclosures(graph.exact, box)
    linear_from: dict[int, int] = {}  # the values that injective linear layers lead to, and where those begin
    for number, step in enumerate(steps(graph), 1):
        proposal = _judge(graph, step, step.start, boxes[step.start], search)
        start = linear_from.get(step.start, step.start)
        widened = graph.sizes[start] < graph.sizes[step.start]
        if widened and graph.layers[step.stop - 1].op == "activation" and not is_proved(proposal):
            joint = _judge(graph, step, start, boxes[start], search)
            proposal = joint if joint.certificate else proposal
        if is_proved(proposal) and is_linear(graph.exact.part(step.start, step.stop)):
            linear_from[step.stop] = step.start if graph.sizes[step.start] < graph.sizes[step.stop] else start
        line = graph.layers[step.stop - 1].line
        chained = {"name": step.name, "op": step.kind, "size": graph.sizes[step.stop]}
        chained |= {"file": line.file, "line": line.line} if line else {}
        yield replace(proposal, id=f"layers/{number}", fields={**proposal.fields, "layer": chained})


def is_proved(proposal: Proposal) -> bool:
    return proposal.certificate is not None and proposal.certificate["verdict"] == "proved"


def stable(graph: Graph, box: Box) -> Proposal | None:
    """How far apart the map keeps its inputs, where a positive bound can be certified."""
    bound = stability(graph.exact, box)
    if bound is None:
        return None
    reason = "This holds for every pair of inputs, so the inverse is Lipschitz with the reciprocal constant."
    statement = STABLE(graph.statement(), stated_domain(box, graph.inputs), bound.value)
    whole = certificate(statement, "proved", bound.proof)
    return Proposal("stability", sentence(statement, *graph.notes), reason, whole, fields={"bound": exact(bound.value)})


def decide(graph: Graph, domain: Sequence[str], seed: int, search: Search | None = None) -> Proposal:
    """Whether the map is injective on the domain."""
    search = search or Search(seed)
    if graph.formula is not None:
        return formula.injectivity(graph.formula, tuple(domain), search.collide)
    return whole(graph, read_sides(domain), search)


def find_collision(graph: Graph, domain: Sequence[str], seed: int) -> Proposal | None:
    """A refutation by the searches for collisions alone, which treat a formula like any other layer."""
    box = read_sides(domain)
    found = attempt(Search(seed).refute)(graph.exact, box, True)
    return _proposal("injective", _claim(graph, box), graph, box, found) if found else None


def injectivity(graph: Graph, domain: Sequence[str], seed: int) -> list[Proposal]:
    """The verdict on the whole map, then one for each layer, and last a bound on its stability, if one is found."""
    search, box = Search(seed), read_sides(domain)
    answer = decide(graph, domain, seed, search)
    bound = stable(graph, box) if is_proved(answer) else None
    return [answer, *(layers(graph, box, search) if graph.formula is None else ()), *filter(None, [bound])]
