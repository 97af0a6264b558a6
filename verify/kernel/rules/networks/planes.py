"""Sections of networks that map an affine plane of their inputs homeomorphically onto all their outputs."""

from dataclasses import replace

from verify.kernel.claims import SECTION
from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import Layer, Map, read_layer, read_map_and_box
from verify.kernel.intervals import LINE
from verify.kernel.layers.claims import HOMEOMORPHISM
from verify.kernel.layers.ranges import images
from verify.kernel.rejection import require


def after(plane: Layer, graph: Map) -> Map:
    """The graph, fed by one more layer."""
    require(plane.size == graph.inputs, "the plane does not lie among the inputs")
    moved = (replace(layer, sources=tuple(source + 1 for source in layer.sources)) for layer in graph.layers)
    return Map(plane.widths[0], (plane, *moved))


@proves("onto-plane", SECTION)
def onto_plane(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With p(t) = `weight` t + `bias`, f ∘ p is a homeomorphism of R^n, so p ∘ (f ∘ p)⁻¹ is a section."""
    graph, box = read_map_and_box(statement, context)
    require(set(box) == {LINE}, "the plane may leave the domain")
    images(graph, box, context)  # the map is continuous
    plane = {"op": "affine", "from": [0], "weight": evidence["weight"], "bias": evidence["bias"]}
    context.derive(
        HOMEOMORPHISM(after(read_layer(plane, [graph.outputs], context), graph)), "proved", evidence["proof"]
    )
