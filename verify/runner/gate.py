"""No verdict on a model is shown unless its statement agrees with a run of the model itself."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np

from verify.checks.injectivity.boxes import read_sides
from verify.checks.spaces import points
from verify.kernel.intervals import LINE
from verify.kernel.spaces.sets import Space
from verify.maps.agreement import disagreement, probes
from verify.maps.graph import Graph
from verify.maps.numeric import Floats
from verify.results import Result
from verify.runner.session import Session

LARGEST = Fraction(10**300)
ADVICE = "So the map that was read may not be the model, and it gets no verdict."


def _shown_inputs(result: Result) -> Iterator[list[float]]:
    for pair in (result.fields.get(key) or {} for key in ("witness", "near_collision")):
        for point in (pair[axis] for axis in "xy" if axis in pair):
            yield [float(max(min(Fraction(entry), LARGEST), -LARGEST)) for entry in point]


def _points(graph: Graph, domain: Sequence[str] | Space, results: Sequence[Result]) -> Floats:
    """Inputs all over the domain, and those that the results show."""
    shown = [point for result in results[:2] for point in _shown_inputs(result) if len(point) == graph.inputs]
    if isinstance(domain, Space) and domain.kind != "box":
        return np.vstack([points.probes(domain), *shown])
    whole = graph.original.graph if graph.original and not graph.starts_inside else graph.exact
    return np.vstack([probes(whole, domain.sides if isinstance(domain, Space) else read_sides(domain)), *shown])


def _disagreements(
    graph: Graph, domain: Sequence[str] | Space, results: Sequence[Result], back: Graph | None
) -> Iterator[str | None]:
    if graph.original and graph.starts_inside:  # the domain and the witness are no inputs of the whole model
        yield disagreement(graph.original, probes(graph.original.graph, [LINE]))
    elif graph.original:
        yield disagreement(graph.original, _points(graph, domain, results))
    if back and back.original:
        images = graph.evaluate(_points(graph, domain, results))
        yield disagreement(back.original, images[np.isfinite(images).all(axis=1)])


def confirmed(
    session: Session, graph: Graph, domain: Sequence[str] | Space, results: list[Result], back: Graph | None = None
) -> list[Result]:
    """These results, or one `undecided` in their place if the model does something other than what was read.

    `back` is a second model, which is given the outputs of the first: its section or its inverse.
    """
    if not any("certificate" in result.fields for result in results):
        return results
    answer = results[0]
    found = next(filter(None, _disagreements(graph, domain, results, back)), None)
    if found is None:
        return results
    session.withdraw()
    return [Result(answer.id, "undecided", answer.claim, f"{found} {ADVICE}")]
