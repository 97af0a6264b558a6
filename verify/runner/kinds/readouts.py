"""Sections, coverings, loops, images and universality."""

from dataclasses import replace
from functools import partial

from verify.checks import on_spaces
from verify.checks.readouts import proposals
from verify.checks.readouts.images import read_targets
from verify.checks.readouts.proposals import covering, lifts, local_injectivity, winding
from verify.checks.universality import Architecture, between, conclusion
from verify.checks.universality.cores import Core, Hidden
from verify.kernel.intervals import MAX_DIMENSION
from verify.maps.case_graph import read_graph
from verify.maps.formula import read_formula
from verify.maps.graph import Graph
from verify.maps.spec import Spec
from verify.maps.subject import read_way_back
from verify.runner.kinds import Search
from verify.runner.kinds.maps import domain, formula, map_on_domain, on_a_space


def section_case(spec: Spec) -> Search:
    """Has a map a section on its image? With `section`, a formula in the outputs: is that one?"""
    if "section" not in spec and (search := on_a_space(spec, "section")):
        return search
    graph, domain = map_on_domain(spec)
    if "section" not in spec:
        return partial(proposals.section, graph, domain)
    with spec.field("section"):
        given = Graph.of_formula(read_formula(spec.text("section")))
        return partial(proposals.given_section, graph, domain, read_way_back(given, graph, "a section"))


def covering_case(spec: Spec) -> Search:
    """Is a map a covering of its image?"""
    return on_a_space(spec, "covering") or partial(covering, *map_on_domain(spec))


def locally_injective_case(spec: Spec) -> Search:
    """Has every point of a map's domain a neighbourhood on which it is injective?"""
    return partial(local_injectivity, *map_on_domain(spec))


def winding_case(spec: Spec) -> Search:
    """The winding number of a `loop`, two functions of x on [0, 1], around the origin."""
    return partial(winding, formula(spec, "loop", outputs=2))


def lifts_case(spec: Spec) -> Search:
    """Can the map of the circle that a `loop` describes be approximated through the covering t ↦ (cos t, sin t)?"""
    return partial(lifts, formula(spec, "loop", outputs=2))


def image_case(spec: Spec) -> Search:
    """Is a readout's image in a `space` dense, or collared, or is what it misses avoidable by a number of `inputs`?"""
    readout, condition = read_graph(spec.table("readout")), spec.choice("condition", ["dense", "collared", "avoidable"])
    with spec.field("space"):
        space = read_targets(spec.text("space"), readout.outputs)
    if condition == "avoidable":
        return partial(proposals.avoidable, readout, space, spec.integer("inputs", low=1))
    return partial(proposals.dense_image if condition == "dense" else proposals.collared, readout, space)


def universal_case(spec: Spec) -> Search:
    """Is readout ∘ core ∘ features universal? Each of the three is an optional table, as in docs/universality.md."""
    features, readout = (read_graph(spec.table(name)) if name in spec else None for name in ("features", "readout"))
    inputs = features.outputs if features else spec.integer("inputs", 1, low=1, high=MAX_DIMENSION)
    outputs = readout.inputs if readout else spec.integer("outputs", 1, low=1, high=MAX_DIMENSION)
    core, space = Core(inputs, outputs), None
    if "core" in spec:
        table = spec.table("core")
        (activation,) = formula(table, "activation", outputs=1).outputs
        widths = table.integers("widths", low=1, high=MAX_DIMENSION)
        hidden = tuple(Hidden(width, activation, f"hidden layer {k}") for k, width in enumerate(widths, 1))
        core = Core(inputs, outputs, hidden, table.choice("grow", ["depth", "width", "blocks"]))
    text, targets = spec.text("domain", None), spec.text("space", None) if readout else None
    if on_spaces.is_named(text) or on_spaces.names_a_space(targets):
        with spec.field("domain"):
            inside = on_spaces.read_domain(text, features) if features else on_spaces.read_any_domain(text, inputs)
        with spec.field("space"):
            onto = on_spaces.read_targets_between(targets, readout) if readout else None
        model = Architecture(features, (), core if features else replace(core, inputs=inside.size), readout)
        return partial(between.conclusion, between.Between(model, inside, onto))
    if readout and "space" in spec:
        with spec.field("space"):
            space = read_targets(spec.text("space"), readout.outputs)
    box = domain(spec, features.inputs if features else inputs)
    return partial(conclusion, Architecture(features, box, core, readout, space))
