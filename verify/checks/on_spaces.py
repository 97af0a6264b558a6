"""The questions that go to the searches about spaces, and the spaces that they name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from verify.checks.findings import total_work
from verify.checks.injectivity.search import Search
from verify.checks.readouts.images import read_targets
from verify.checks.spaces import guards, injections
from verify.checks.spaces.common import first, from_typed, has_spectral, spelled
from verify.checks.spaces.profiles import has_profile
from verify.checks.spaces.proposals import Question, answers, concluded
from verify.checks.universality import Architecture, between
from verify.errors import InputError
from verify.kernel.intervals import read_box
from verify.kernel.rules.spaces.universality import CLOSED_SIMPLEX
from verify.kernel.spaces.claims import INJECTIVE_ON
from verify.kernel.spaces.sets import Space
from verify.maps import spaces as typed
from verify.maps.graph import Graph
from verify.results import Proposal

# For universality, these words alone mean a closed simplex, a sphere or a torus with as many coordinates as there are.
BARE_TARGETS = ("simplex", "sphere", "circle", "torus")
MAX_INVERTED_WORK = 2**11


def is_named(text: str | None) -> bool:
    """Whether the text is meant for a named space, even a misspelt one, and not for a box."""
    return re.match(r"(?!r(?:x|$))[a-z]{2}", (text or "").strip().lower()) is not None


def names_a_space(targets: str | None) -> bool:
    """Whether these targets of an architecture are beyond the rules about boxes."""
    return is_named(targets) and str(targets).strip().lower() not in BARE_TARGETS


def widened(graph: Graph, domain: str | None) -> Graph:
    """A formula may leave out the last coordinates of a space, as `(x1, x2)` does on `sphere(3)`.

    It must have as many variables as the space has dimensions. With fewer, the space is more likely mistyped.
    """
    if graph.formula is None or not is_named(domain) or "(" not in str(domain):
        return graph
    space = from_typed(typed.read_space(domain))
    if not space.dimension <= graph.inputs < space.size:
        return graph
    return replace(Graph.of_formula(replace(graph.formula, inputs=space.size)), domain=domain)


def read_domain(text: str | None, graph: Graph) -> Space:
    space = typed.read_space(text, graph.inputs)
    typed.require_shape(space, graph.input_shape or (graph.inputs,))
    return from_typed(space)


def read_domain_of_size(text: str | None, size: int) -> Space:
    return from_typed(typed.read_space(text, size))


def read_any_domain(text: str | None, size: int) -> Space:
    """A domain of any size. One that leaves its size open gets this one."""
    return from_typed(typed.read_space(text, None if typed.written_shape(text) else size))


def as_space(box: Sequence[str]) -> Space:
    return Space.box(read_box(box), len(box))


def read_space(text: str, graph: Graph) -> Space:
    """Where the graph's outputs are to lie."""
    if text.strip().lower() in ("circle", "torus"):
        read_targets(text, graph.outputs)
        return Space("sphere" if graph.outputs == 2 or "circle" in text.lower() else "torus", (graph.outputs,))
    try:
        return from_typed(typed.read_space(text, graph.outputs))
    except InputError as error:
        raise InputError(f"--space: {str(error).replace('the map takes', 'the map gives')}") from None


def read_targets_between(text: str | None, graph: Graph) -> between.Targets:
    """As for a box of inputs, a box of targets is taken with its ends."""
    if text is None or text.strip().lower() == CLOSED_SIMPLEX:
        return text and str(read_targets(text, graph.outputs))
    return (
        read_space(text, graph)
        if is_named(text)
        else Space.box(read_box(read_targets(text, graph.outputs)), graph.outputs)
    )


def is_on_a_space(graph: Graph, property: str, domain: str | None, space: str | None) -> bool:
    """Whether a question other than universality is one that the rules about boxes cannot put."""
    return is_named(domain) or space is not None or has_spectral(graph) or property in ("homeomorphism", "inverse")


def question(graph: Graph, property: str, domain: str | None, space: str | None, back: Graph | None) -> Question:
    """A homeomorphism is onto the map's own space, or else onto R^n. A section or a covering is of the image."""
    if property == "homeomorphism" and space is None:
        space = graph.space if graph.space and is_named(domain) else "R"
    name = "given-section" if property == "section" and back else property
    return Question(name, graph, read_domain(domain, graph), None if space is None else read_space(space, graph), back)


def _by_a_left_inverse(graph: Graph, box: Space, seed: int) -> list[Proposal]:
    """A small module of products and quotients, such as the Cayley map, often has an inverse that is a formula."""
    is_small = graph.inputs <= graph.outputs and total_work(graph.exact) <= MAX_INVERTED_WORK and not graph.formula
    if not is_small or not any(layer.op in ("matmul", "formula") for layer in graph.layers):
        return []
    if Search(seed).prove(graph.exact, list(box.sides), thorough=False):
        return []
    found = first(INJECTIVE_ON, (graph, box), [partial(injections.by_inverse, graph, box)])
    return [concluded("injective", INJECTIVE_ON(graph.statement(), spelled(box)), found, *graph.notes)] if found else []


def after_boxes(
    search: Callable[[int], list[Proposal]], property: str, graph: Graph, box: Sequence[str], seed: int
) -> list[Proposal]:
    """The results of a search about boxes. What it leaves open may be decided on the box as a space."""
    if graph.unknown:
        return search(seed)
    if property == "injective" and not has_profile(graph):
        return _by_a_left_inverse(graph, as_space(box), seed) or search(seed)
    general = partial(answers, Question(property, graph, as_space(box)))
    # Only the searches about spaces know a guard for what it is.
    is_guarded = guards.guards_of(graph, as_space(box))
    return or_else(general, search, seed) if is_guarded else or_else(search, general, seed)


def is_between_spaces(graph: Graph, models: Sequence[Architecture], domain: str | None, space: str | None) -> bool:
    """Whether a question of universality is one that the rules about boxes cannot put."""
    if is_named(domain) or has_spectral(graph):
        return True
    if space is not None:
        return names_a_space(space)
    readout = models[0].readout if models else None
    if readout is None or (meant := between.intended_space(readout)) is None:
        return False
    return meant.kind not in (*BARE_TARGETS, "ball") or bool(guards.guards_of(readout, Space.whole(readout.inputs)))


def or_else(
    search: Callable[[int], list[Proposal]], second: Callable[[int], list[Proposal]], seed: int
) -> list[Proposal]:
    """The first search's results, unless only the second decides the question."""
    found = search(seed)
    others = [] if found[0].certificate else second(seed)
    return others if others and others[0].certificate else found
