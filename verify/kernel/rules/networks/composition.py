"""Injectivity of a graph from that of its parts."""

from verify.kernel.claims import INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.graph import read_map_and_box
from verify.kernel.layers.ranges import spread
from verify.kernel.layers.reductions import before_normalising, block_box, block_map, formula_map, stages, window_map


@proves("composition", INJECTIVE)
def composition(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each of the `stages` is injective on a box that holds the outputs of the one before."""
    for part, box, stage in stages(*read_map_and_box(statement, context), evidence["stages"], context):
        context.derive(INJECTIVE(part, box), "proved", stage["proof"])


@proves("every-block", INJECTIVE)
def every_block(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map applies one injective map to each block of `width` inputs."""
    graph, box = read_map_and_box(statement, context)
    block = block_map(graph, evidence["width"])
    context.spend(10 * len(box))
    context.derive(INJECTIVE(block, block_box(box, block.inputs)), "proved", evidence["proof"])


@refutes("first-block", INJECTIVE)
def first_block(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map applies one map to each block of `width` inputs, and that is not injective on the first block's box."""
    graph, box = read_map_and_box(statement, context)
    block = block_map(graph, evidence["width"])
    context.derive(INJECTIVE(block, box[: block.inputs]), "refuted", evidence["proof"])


@proves("window", INJECTIVE)
def window(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A convolution's outputs at `counts` neighbouring places determine all the inputs under them."""
    small = window_map(*read_map_and_box(statement, context), evidence["counts"])
    context.derive(INJECTIVE(*small), "proved", evidence["proof"])


@proves("normalisation", INJECTIVE)
def normalisation(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The map is injective with its last layer replaced by the linear map that has the same fibres."""
    graph, box = read_map_and_box(statement, context)
    context.spend(graph.outputs)
    context.derive(INJECTIVE(before_normalising(graph), box), "proved", evidence["proof"])


def _as_formula(statement: Statement, context: Context) -> Statement:
    graph, box = read_map_and_box(statement, context)
    return INJECTIVE(formula_map(graph, context), spread(box, graph.inputs))


@proves("injective-formula", INJECTIVE)
def injective_formula(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The graph, written out as one formula, is injective."""
    context.derive(_as_formula(statement, context), "proved", evidence["proof"])


@refutes("colliding-formula", INJECTIVE)
def colliding_formula(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The graph, written out as one formula, is not injective."""
    context.derive(_as_formula(statement, context), "refuted", evidence["proof"])
