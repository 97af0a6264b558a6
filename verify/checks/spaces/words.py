"""Spaces, points and layers in words."""

from collections.abc import Sequence

from verify.checks.spaces.common import spelled
from verify.kernel.expressions import Expression
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.names import shortened
from verify.printing import show
from verify.statements import spaces as wording

MAX_SHOWN = 9  # coordinates


def show_space(space: Space) -> str:
    return wording.space(spelled(space), space.size)


def show_point(point: Sequence[Expression]) -> str:
    shown = [show(entry) for entry in point[:MAX_SHOWN]] + ["…"] * (len(point) > MAX_SHOWN)
    return shown[0] if len(point) == 1 else f"({', '.join(shown)})"


def show_layers(graph: Graph, start: int = 0, stop: int | None = None) -> str:
    """The layers between two values, by their names."""
    layers = graph.exact.layers[start:stop]
    return shortened(" to ".join(dict.fromkeys((layers[0].label, layers[-1].label))), 160)
