"""The reference's operations against the oracle's, on inputs that reach every branch and leave it all its digits."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from verify import figures, oracle, reference
from verify.audit.dtypes import DTYPES
from verify.audit.operations import OPERATIONS
from verify.audit.regions import themes
from verify.audit.samples import Sampler
from verify.checks.geometry.agreement import Equation, argument, compare
from verify.checks.geometry.spaces import Space
from verify.kernel.rules.geometry.terms import Term
from verify.reference.arrays import Array
from verify.results import Proposal

DIGITS = 10
SIZE = 3

# Fractions of a manifold's reach: from the origin to x, and from x to y or along v.
LAYOUTS = [(0, 0), (0, 0.5), (0.3, 0), (0.3, 1e-11), (0.2, 0.1), (0.5, 0.5), (0.2, 1), (1, 0.3), (1, 1), (1e-4, 1e-4)]
# The ball is compared near its boundary too, at a margin of about 1e-12.
FAR_LAYOUTS = {"poincare": [(4.8, 0.1)]}
# These are compared at the layouts above. Any other manifold is compared in its own regions, of these themes.
LAID_OUT = ("poincare", "hyperboloid", "sphere", "circle", "torus", "spd", "spd_log_euclidean", "spd_bures_wasserstein")
WELL_CONDITIONED = (themes.ORDINARY, themes.BAND, themes.SCALE, themes.CURVATURE)

Arguments = Mapping[str, Any]


def _on_manifold(prefix: str, generator: np.random.Generator) -> Iterator[Arguments]:
    for first, second in LAYOUTS + FAR_LAYOUTS.get(prefix, []):
        space = Space(prefix, SIZE, generator.uniform(0.3, 3))
        reach = space.manifold.reach * space.unit
        x = space.point(first * reach, generator)
        y = space.point(second * reach, generator, x)
        v = space.tangent(x, second * reach, generator)
        weight = generator.standard_normal((2, SIZE)) / 2
        ball = Space("poincare", 2, space.c)
        yield {
            "x": x * 1.25 if prefix == "sphere" and first == 1 else x,  # off the sphere, to be normalised
            "y": y,
            # u leans towards v, or their inner product could be all cancellation.
            "u": v + space.tangent(x, second * reach / 2, generator),
            "v": v,
            "c": space.c,
            "t": generator.uniform(0, 1),
            "weight": weight,
            "bias": ball.base_point(generator),
            "p": y,
            "a": generator.standard_normal(SIZE),
            "normals": weight,
            "offsets": generator.standard_normal(2),
            "floor": 1.1,
        }


def _euclidean(operation: str, generator: np.random.Generator) -> Iterator[Arguments]:
    for scale in (0, 1e-9, 0.3, 1, 2.5, 8):
        x, u, v, bias = generator.standard_normal((4, SIZE))
        square, basis = generator.standard_normal((2, SIZE, SIZE))
        basis = np.linalg.qr(basis).Q
        if scale > 2:  # so far from normal that squaring cancels
            square = basis @ (4 * np.eye(SIZE, k=1) + np.diag([0.1, -0.2, 0.05])) @ basis.T
        positive = Space("spd", SIZE).point(scale / 2, generator)
        yield {
            "x": scale * np.append(x[1:], -x[1]),
            "u": u,
            "v": scale * v / np.linalg.norm(v),
            "a": scale * square if operation == "matrix.expm" else positive,
            "slope": 0.3,
            "weight": square,
            "generator": square / 2,
            "taps": u[:2],
            "bias": bias if "dense" in operation else abs(bias[0]),
        }


def _from_regions(operation: str, generator: np.random.Generator) -> list[list[object]]:
    sampler = Sampler(OPERATIONS[operation], DTYPES["float64"], int(generator.integers(2**32)))
    regions = [region for region in sampler.regions if region.theme in WELL_CONDITIONED]
    draws = [draw for region in regions for batch in sampler.draws(region)[:2] for draw in batch]
    return [list(sampler.build(draw).arguments) for draw in draws]


def sample_arguments(
    operation: str, generator: np.random.Generator, drawn: dict[str, list[Arguments]]
) -> list[list[object]]:
    """Arguments for an operation, chosen by its parameters' names. `drawn` keeps each manifold's points for reuse."""
    prefix = "poincare" if operation == "hyperboloid.from_ball" else operation.partition(".")[0]
    if prefix not in (*LAID_OUT, "matrix", "layer"):
        return _from_regions(operation, generator)
    if prefix in LAID_OUT and prefix not in drawn:
        drawn[prefix] = list(_on_manifold(prefix, generator))
    names = inspect.signature(oracle.operation(operation)).parameters
    return [[each[name] for name in names] for each in drawn.get(prefix) or _euclidean(operation, generator)]


def against(name: str, function: Callable[..., Array], term: Term, inputs: Sequence[Sequence[object]]) -> Equation:
    """That the reference's outputs, listed after each sample's inputs, are the values of the term."""
    return Equation(name, argument(len(inputs[0])), term, [[*sample, function(*sample)] for sample in inputs])


def conformance(equations: Sequence[Equation]) -> Proposal:
    comparison = compare(equations, DIGITS)
    note = "Each equation sets the float64 output of the reference beside the value of the oracle."
    rows = [
        [each.name, len(each.samples), f"{error:.0e}"]
        for each, error in zip(equations, comparison.errors, strict=False)
    ]
    table = figures.table("Largest relative error", ["Compared", "Inputs", "Error"], rows)
    return comparison.proposal("reference", note, tables=[table])


def check_operations(names: Sequence[str], seed: int) -> Proposal:
    generator = np.random.default_rng(seed)
    drawn: dict[str, list[Arguments]] = {}
    equations = []
    for name in names:
        prefix, _, function = name.partition(".")
        inputs = sample_arguments(name, generator, drawn)
        term = [name, *map(argument, range(len(inputs[0])))]
        equations.append(against(name, getattr(getattr(reference, prefix), function), term, inputs))
    return conformance(equations)
