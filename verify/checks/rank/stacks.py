"""Claims about random stacks with a given activation: their assumptions, and how often they are injective."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from verify import figures
from verify.certificates import accepted, certificate, exact, proof
from verify.checks.rank import counting
from verify.checks.rank.answers import consequence
from verify.checks.scalar import find_fold, prove_monotone
from verify.kernel.expressions import Expression, read_expression
from verify.kernel.intervals import LINE
from verify.kernel.laws import Range
from verify.kernel.rules.random_layers import RANDOM_INJECTIVE, STANDARD_LAYERS, unmet_conditions
from verify.maps.graph import Graph, activation, affine, to_fmpq
from verify.maps.law import Law
from verify.results import Proposal
from verify.statements import random_layers as worded
from verify.statements import sentence

MAX_DRAWN_ENTRIES = 4096
MAX_SHOWN_ENTRIES = 64
PROBES = (0, 1, -1, 10, -10, 1000, -1000)


def _exactly(chance: Fraction | int) -> Range:
    return Range(to_fmpq(chance), to_fmpq(chance))


def assumption(law: Law, widths: Sequence[int], sigma: Expression, seed: int) -> Proposal:
    """Whether the widths never fall, the activation increases strictly, and the law is standardised."""
    statement = STANDARD_LAYERS(law.statement(), widths, sigma)
    claim = sentence(statement)
    if unmet := unmet_conditions(law.exact, widths):
        refutation = certificate(statement, "refuted", proof("nonstandard-layers"))
        return Proposal("assumption", claim, f"It fails: {' and '.join(unmet)}.", refutation)
    primitive = read_expression(sigma, 1)
    monotone = prove_monotone(primitive, LINE)
    attempt = certificate(statement, "proved", proof("standard-layers", monotone=monotone))
    if monotone and accepted(attempt):
        return Proposal(
            "assumption", claim, "The moments are exact sums or definitions, and σ is proved monotone.", attempt
        )
    fold = None if monotone else find_fold(primitive, LINE)
    for left, right in [*combinations(fold or (), 2), *combinations(sorted(PROBES), 2)]:
        attempt = certificate(statement, "refuted", proof("nonstandard-layers", fall=[exact(left), exact(right)]))
        if accepted(attempt):
            return Proposal("assumption", claim, f"The activation does not rise from {left} to {right}.", attempt)
    return Proposal("assumption", claim, "The widths and the law are right, but the activation was not decided.")


def _singular_draw(law: Law, widths: Sequence[int], seed: int) -> tuple[list[dict[str, Any]], list[Fraction]] | None:
    """A draw whose first matrix has a kernel, with a vector in that kernel."""
    values = np.array([value for value, _ in law.atoms], dtype=object)
    if not law.atoms or sum(rows * columns for columns, rows in pairwise(widths)) > MAX_DRAWN_ENTRIES:
        return None
    generator = np.random.default_rng(seed)
    draw = [
        {"weight": generator.choice(values, (rows, columns)), "bias": generator.choice(values, rows)}
        for columns, rows in pairwise(widths)
    ]
    first = draw[0]["weight"]
    if widths[0] == 1:
        first[:] = Fraction(0)
        return (draw, [Fraction(1)]) if 0 in values else None
    first[:, 1] = first[:, 0]
    return draw, [Fraction(1), Fraction(-1), *[Fraction(0)] * (widths[0] - 2)]


def _collision_plot(graph: Graph, x: Sequence[Fraction], y: Sequence[Fraction]) -> figures.Figure:
    """The outputs along the line through the two inputs, beside those along a line across it."""
    t = np.linspace(-1, 2, 61)
    start, stop = np.array(x, dtype=float), np.array(y, dtype=float)
    shown = min(graph.outputs, 3)
    along = graph.evaluate(start + np.outer(t, stop - start))
    across = graph.evaluate(start + np.outer(t, np.abs(stop - start)))
    curves = [figures.series(f"output {k + 1}", t, along[:, k]) for k in range(shown)]
    curves += [figures.series(f"output {k + 1}", t, across[:, k], "dashed") for k in range(shown) if graph.inputs > 1]
    marks = figures.series(
        "the two inputs", [0, 1] * shown, graph.evaluate([start, stop])[:, :shown].T.ravel(), "points"
    )
    caption = "Solid: along the line through the two inputs, every output is constant. Dashed: along a line across it."
    return figures.xy(
        "Two inputs, one output", [*curves, marks], caption=caption, x_label="t in x + t(y − x)", y_label="output"
    )


def _colliding_draw(law: Law, widths: Sequence[int], sigma: Expression, claim: str, seed: int) -> Proposal | None:
    found = _singular_draw(law, widths, seed)
    if found is None:
        return None
    draw, direction = found
    x, y = [max(entry, Fraction(0)) for entry in direction], [max(-entry, Fraction(0)) for entry in direction]
    by = proof("colliding-draw", draw=draw, collision=proof("collision", x=x, y=y, layer=1))
    refutation = certificate(RANDOM_INJECTIVE(law.statement(), widths, sigma, "1", "1"), "refuted", by)
    if not accepted(refutation):
        return None
    masses, first = dict(law.atoms), draw[0]["weight"]
    chance = math.prod(masses[entry] for layer in draw for part in layer.values() for entry in part.ravel())
    layers = [step for layer in draw for step in (affine(layer["weight"], layer["bias"]), activation(sigma))]
    rows = [[k + 1, *map(_nested, layer.values())] for k, layer in enumerate(draw) if first.size <= MAX_SHOWN_ENTRIES]
    success = counting.success(law, widths, counting.countable(law, widths, counting.QUICK_STEPS))
    fields = {
        "witness": {"x": list(map(exact, x)), "y": list(map(exact, y))},
        "plots": [_collision_plot(Graph.chain(widths[0], layers), x, y)],
        "tables": [figures.table("The draw", ("layer", "weights", "biases"), rows)] if rows else [],
        "steps": [
            f"This draw of all weights and biases has probability {worded.chance(*_exactly(chance))}.",
            "Its first matrix sends both inputs to the same vector, so every later layer sees them as one.",
            "A model that starts with this draw misses the target x₁ by at least 1/2 at one of the two inputs.",
            "Any continuous, strictly monotone activation gives injectivity with probability "
            f"{worded.chance(*success)}.",
        ],
    }
    return Proposal(
        "random-injective", claim, "A draw of positive probability merges two inputs.", refutation, fields=fields
    )


def _nested(array: Any) -> str:
    return str(array.astype(str).tolist()).replace("'", "")


def injective_probability(law: Law, widths: Sequence[int], sigma: Expression, chance: Fraction, seed: int) -> Proposal:
    """Whether the stack is injective on all of R^d with exactly this probability."""
    stated = _exactly(chance)
    statement = RANDOM_INJECTIVE(law.statement(), widths, sigma, *stated)
    claim = sentence(statement)
    if chance == 1 and (collision := _colliding_draw(law, widths, sigma, claim, seed)):
        return collision
    monotone = prove_monotone(read_expression(sigma, 1), LINE)
    if monotone is None:
        return Proposal("random-injective", claim, "Rank decides this only for an activation proved strictly monotone.")
    counted = counting.countable(law, widths)
    bounds = counting.success(law, widths, counted)
    reason = f"{consequence(widths)} It is injective with probability {worded.chance(*bounds)}."
    if bounds != stated and bounds.low <= stated.low <= bounds.high:
        return Proposal("random-injective", claim, f"{reason} Smaller widths, all equal, can be counted exactly.")
    verdict, rule = ("proved", "injective-by-rank") if bounds == stated else ("refuted", "other-probability-by-rank")
    decision = certificate(statement, verdict, proof(rule, counted=counted, monotone=monotone))
    return Proposal("random-injective", claim, reason, decision, fields={"probability": worded.probability(*bounds)})
