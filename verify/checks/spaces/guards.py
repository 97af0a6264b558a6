"""Numerical guards: the clamps and tiny constants that keep code away from 0/0 and from the edge of a ball.

A model is judged with its guards. The same model without them is a second statement, and its claim lists them.
"""

from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from verify.checks.spaces import points
from verify.checks.spaces.textbook import with_radial_layers
from verify.kernel.expressions import Expression, bottom_up, operator_of, variables
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import Floats, evaluate
from verify.names import shortened

TINY = 1e-3  # a clamp this near to 0, or ten times as near to ±1, is a guard on any tensor
TINY_SUMMAND = 1e-4
MAX_LISTED = 6
HOLE = "At the origin, where the code computes 0/0, the limit is taken."


class Guard(NamedTuple):
    """A clamp at a `level`, or a summand of that size, in the layer that gives the graph's value number `value`."""

    value: int
    kind: str
    level: float
    place: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.level:.8g} in {self.place}"


class Unguarded(NamedTuple):
    """A `graph` without its `guards`. It `had_hole` if, without them, it would compute 0/0 at the origin."""

    graph: Graph
    guards: list[Guard]
    had_hole: bool = False


def place_of(graph: Graph, value: int) -> str:
    """A layer's line in the user's source, or else its name."""
    line = graph.layers[value - 1].line
    if line is None:
        return shortened(graph.exact.layers[value - 1].label, 80)
    return f"{PurePath(line.file).as_posix().rpartition('-packages/')[2]}:{line.line}"


def listed(guards: list[Guard]) -> str:
    distinct = list(dict.fromkeys(map(str, guards)))
    return "; ".join(distinct[:MAX_LISTED] + [f"{len(distinct) - MAX_LISTED} more"] * (len(distinct) > MAX_LISTED))


def _ordinary_inputs(domain: Space) -> Floats:
    """Points that no guard should touch: well inside the domain, and on R^n of a length near 1/2."""
    rows = points.sample(domain, 16)
    return rows / (2 * np.linalg.norm(rows, axis=1, keepdims=True)) if domain.is_whole else rows


def _bare(expression: Expression, x: Floats, is_summary: bool) -> tuple[Expression, list[tuple[str, float]]]:
    """The expression with each guard resolved as it is at most of these inputs, and the kind and level of each.

    A summary is a norm or an eigenvalue. Any clamp on one is a guard, if the ordinary inputs stay on one side of it.
    """
    found: list[tuple[str, float]] = []

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        name, constants = operator_of(part), [item for item in arguments if not variables(item)]
        if name not in ("min", "max", "+") or len(arguments) != 2 or len(constants) != 1:
            return part[0], *arguments
        level, varying = float(evaluate(constants[0], [])), next(item for item in arguments if variables(item))
        if name == "+":
            is_guard = is_summary and 0 < abs(level) <= TINY_SUMMAND
            found.extend([("summand", level)] * is_guard)
            return varying if is_guard else (name, *arguments)
        is_extreme = abs(level) <= TINY or 0 < 1 - abs(level) <= 10 * TINY
        above = float(np.mean(evaluate(varying, [x]) > level))
        if level == 0 or not (is_summary or is_extreme) or 1 / 4 < above < 3 / 4:
            return name, *arguments
        found.append(("clamp at", level))
        return varying if (above > 1 / 2) == (name == "max") else constants[0]

    return bottom_up(expression, lambda leaf: leaf, rebuild), found


def _without_clamps(graph: Graph, domain: Space) -> Unguarded:
    values, layers, guards = graph.values(_ordinary_inputs(domain)), list(graph.layers), []
    for number, layer in enumerate(graph.layers, 1):
        is_norm = graph.sizes[number] == 1 < graph.inputs
        found: list[tuple[str, float]] = []
        if layer.op in ("activation", "spectral"):
            x = values[layer.sources[0]]
            if layer.op == "spectral":
                x = np.linalg.eigvalsh(np.nan_to_num(x).reshape(-1, *layer["base"].shape))
            bare, found = _bare(layer["expression"], x, is_norm or layer.op == "spectral")
            # A factor that is now constant still reads its input, so that no layer is left without a use.
            changed = {"expression": bare if variables(bare) else ("+", bare, ("*", "0", "x1"))}
        elif layer.op == "scale" and is_norm and not layer.trained:
            level = float(layer["bias"][0])
            found, changed = [("summand", level)] * (0 < abs(level) <= TINY_SUMMAND), {"bias": layer["bias"] * 0}
        if found:
            layers[number - 1] = replace(layer, fields={**layer.fields, **changed}, cache={})
            guards += [Guard(number, kind, level, place_of(graph, number)) for kind, level in found]
    return Unguarded(replace(graph, layers=tuple(layers)), guards)


def guards_of(graph: Graph, domain: Space) -> list[Guard]:
    return _without_clamps(graph, domain).guards


def without_guards(graph: Graph, domain: Space) -> Unguarded | None:
    """The map as a textbook would write it; None if that is the map itself."""
    if graph.unknown or graph.formula:
        return None
    clampless, guards, _ = _without_clamps(graph, domain)
    bare, had_hole = with_radial_layers(clampless, domain, _ordinary_inputs(domain))
    return Unguarded(bare, guards, had_hole) if guards or had_hole else None


def note(guards: list[Guard], had_hole: bool) -> str:
    """For the claim about a model without its guards."""
    removed = f"This is the model without its guards: {listed(guards)}."
    return " ".join([removed] * bool(guards) + [HOLE] * had_hole)
