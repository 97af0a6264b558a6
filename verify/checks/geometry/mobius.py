"""Equation (10): whether a network of Möbius layers is Exp₀ ∘ f ∘ Log₀, and how near one can come to it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

import numpy as np
from flint import ctx

from verify import figures, oracle
from verify.certificates import accepted, certificate, encode, proof
from verify.checks.geometry.agreement import Equation, argument, compare, numbers
from verify.checks.geometry.network_terms import term
from verify.checks.geometry.spaces import Space
from verify.kernel.core import Context
from verify.kernel.rules.geometry.mobius import PIECEWISE_LINEAR, TANGENT_FORM, second_difference
from verify.reference import Activation, Affine, FeedForward, HyperbolicNetwork, MobiusNetwork, poincare
from verify.reference.arrays import Array
from verify.results import Proposal
from verify.statements import sentence

PRECISION = 384
CENTRES = 12
SCALES = 10.0 ** -np.arange(0.5, 5.1, 0.5)


def _segments(inputs: int, generator: np.random.Generator) -> Iterator[tuple[Array, Array]]:
    """Unit axes through the origin, which read well; then short segments, which miss the kinks."""
    yield from ((-axis, axis) for axis in np.eye(inputs)[::-1][:CENTRES])
    for centre, direction in generator.standard_normal((CENTRES, 2, inputs)):
        yield centre - direction * 2.0**-40, centre + direction * 2.0**-40


def tangent_form(layers: Sequence[Affine], activation: str, c: Fraction, seed: int) -> Proposal:
    statement = TANGENT_FORM(
        [{"weight": numbers(each.weight), "bias": numbers(each.bias)} for each in layers], activation, c
    )
    claim = sentence(statement)
    proved = certificate(statement, "proved", proof("biases-commute", round_trip=proof("inverse-closed-forms")))
    if accepted(proved):
        reason = "Each Log₀ cancels the Exp₀ before it, and each bias is zero or on a line, where ⊕ adds tangents."
        return Proposal("tangent-form", claim, reason, proved)
    if activation not in PIECEWISE_LINEAR:
        return Proposal(
            "tangent-form", claim, "A layer has a bias, and only relu and leaky_relu have a rule to refute that."
        )
    for start, end in _segments(layers[0].inputs, np.random.default_rng(seed)):
        by = proof("curved-segment", start=numbers(start), end=numbers(end), precision=PRECISION)
        if accepted(refuted := certificate(statement, "refuted", by)):
            with ctx.workprec(PRECISION):
                first, last = oracle.balls([start.tolist(), end.tolist()])
                bend = second_difference(encode(statement)[0], first, last, Context())
            reason = (
                "f would be piecewise linear. But Log₀ ∘ network ∘ Exp₀ is analytic along a segment of length "
                f"{np.linalg.norm(end - start):.3g}, and its second difference there is "
                f"({', '.join(f'{float(entry):.8g}' for entry in bend)}), not zero."
            )
            return Proposal("tangent-form", claim, reason, refuted, fields={"plots": _grid_plot(layers, activation, c)})
    return Proposal(
        "tangent-form", claim, "A layer has a bias, but no sampled segment was bent. Its units may be dead."
    )


def _grid_plot(layers: Sequence[Affine], activation: str, c: Fraction) -> list[figures.Figure]:
    if (layers[0].inputs, layers[-1].outputs) != (2, 2):
        return []
    network = MobiusNetwork(
        tuple(Affine(each.weight.astype(float), each.bias.astype(float)) for each in layers),
        Activation(activation),
        float(c),
    )
    along, curves = np.linspace(-1.5, 1.5, 61), []
    for level in np.linspace(-1.5, 1.5, 7):
        line = np.stack([along, np.full_like(along, level)], axis=1)
        for label, v in (("horizontal lines", line), ("vertical lines", line[:, ::-1])):
            curves.append(figures.series(label, *poincare.log0(network(poincare.exp0(v, network.c)), network.c).T))
    caption = "Images under Log₀ ∘ network ∘ Exp₀. A piecewise linear f would take straight lines to polygons."
    return [figures.xy("A square grid in the tangent space", curves, caption=caption, equal_aspect=True)]


def shrunk(network: FeedForward, c: float, scale: float) -> MobiusNetwork:
    """Möbius layers within O(scale²) of Exp₀ ∘ network ∘ Log₀, for a ReLU network.

    Hidden values are multiplied by `scale`, which ReLU respects, so they stay where ⊕ is nearly +. The output's bias is
    not small, so it becomes the weight of one more hidden unit that is constant.
    """
    first, *others = network.hidden
    weights = [scale * first.weight, *(each.weight for each in others)]
    biases = [scale * each.bias for each in network.hidden]
    weights[-1], biases[-1] = np.pad(weights[-1], ((0, 1), (0, 0))), np.append(biases[-1], scale)
    hidden = (Affine(weight, poincare.exp0(bias, c)) for weight, bias in zip(weights, biases, strict=True))
    output = Affine(
        np.column_stack([network.output.weight, network.output.bias]) / scale, np.zeros(network.output.outputs)
    )
    return MobiusNetwork((*hidden, output), network.activation, c)


def repair(widths: Sequence[int], c: float, scale: float, digits: int, count: int, seed: int) -> Proposal:
    generator, space = np.random.default_rng(seed), Space("poincare", widths[0], c)
    network = FeedForward.draw(widths, Activation("relu"), seed)
    target = HyperbolicNetwork(network, c)
    points = np.array([space.point(generator.uniform(0, 3) * space.unit, generator) for _ in range(count)])
    left, right = term(shrunk(network, c, scale), argument(0)), term(target, argument(0))
    comparison = compare([Equation("the two networks", left, right, [[x] for x in points])], digits)
    gaps = [poincare.dist(shrunk(network, c, each)(points), target(points), c).max() for each in SCALES]
    plot = figures.xy(
        "Distance from the Möbius network to Exp₀ ∘ f ∘ Log₀",
        [figures.series("largest at the samples", SCALES, gaps), figures.series("ε²", SCALES, SCALES**2, "dashed")],
        caption="Computed by the reference in float64.",
        x_label="ε",
        y_label="geodesic distance",
        x_scale="log",
        y_scale="log",
    )
    note = (
        f"The left side is a Möbius network with hidden layers scaled by ε = {scale:g}, and the right side is "
        f"Exp₀ ∘ f ∘ Log₀ for a random ReLU network f of widths {list(widths)}."
    )
    return comparison.proposal("mobius-repair", note, plots=[plot])
