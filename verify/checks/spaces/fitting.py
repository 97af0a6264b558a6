"""Guessing an inverse or a section as a formula in the outputs."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from verify.checks.formula.structure import combination, right_inverse, tidy
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.spaces import points
from verify.checks.spaces.common import FORMULA_STEPS, formula, names, written
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, subtract
from verify.kernel.intervals import LINE
from verify.kernel.ratios import Ratio
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.spaces.region import Region
from verify.kernel.spaces.sets import Space, squared_norm
from verify.kernel.spaces.subjects import argue, outputs_at
from verify.maps.graph import Graph, to_fmpq
from verify.maps.numeric import Floats, evaluate

MAX_TERMS = 60  # of a numerator or a denominator
SAMPLES = 200


def _bases(outputs: int) -> Iterator[tuple[list[Expression], list[Expression]]]:
    """The terms of a numerator and of a denominator, in order of growing cost."""
    linear = ["1", *names(outputs)]
    with_norm = [*linear, squared_norm(names(outputs))]
    yield linear, ["1"]
    yield linear, linear
    yield with_norm, with_norm
    if len(linear) * (len(linear) + 1) // 2 <= MAX_TERMS:
        quadratic = [*linear, *(("*", a, b) for a, b in combinations_with_replacement(names(outputs), 2))]
        yield quadratic, ["1"]
        yield quadratic, quadratic


def _seems_to_fit(target: Floats, above: Floats, below: Floats) -> bool:
    """Whether target·(some q) is some p, with p and q combinations of these columns and q not zero."""

    def rank(columns: Floats) -> int:
        return int(np.linalg.matrix_rank(columns / (np.linalg.norm(columns, axis=0) + 1e-300), 1e-9))

    return rank(np.hstack([above, target[:, None] * below])) < rank(above) + rank(below)


def _relations(region: Region, ratios: Sequence[Ratio]) -> Iterator[list[fmpq]]:
    """Rational coefficients under which the ratios sum to zero; each ends as early as it can."""
    common = reduce(lambda a, b: region.times(a, b / a.gcd(b)), (ratio.bottom for ratio in ratios))
    tops = [region.reduced(region.times(ratio.top, common / ratio.bottom)) for ratio in ratios]
    monomials = list(dict.fromkeys(monomial for top in tops for monomial in top.monoms()))
    region.context.spend(len(monomials) * len(tops) ** 2)
    echelon, rank = fmpq_mat([[top[monomial] for top in tops] for monomial in monomials]).rref()
    rows = echelon.tolist()[:rank]
    pivots = [next(k for k, entry in enumerate(row) if entry != 0) for row in rows]
    for free in sorted(set(range(len(tops))) - set(pivots)):
        coefficients = [fmpq(int(k == free)) for k in range(len(tops))]
        for pivot, row in zip(pivots, rows, strict=True):
            coefficients[pivot] = -row[free]
        yield coefficients


def _quotient(
    region: Region, outputs: list[Expression], target: Expression, above: list[Expression], below: list[Expression]
) -> Expression:
    """p/q in the outputs that equals the target on the domain, with q nowhere zero there."""
    terms = [*outputs_at(above, outputs), *(("*", target, term) for term in outputs_at(below, outputs))]
    for coefficients in _relations(region, [value.ratio for value in region.evaluate(terms)]):
        top = combination(above, [-entry for entry in coefficients[: len(above)]])
        bottom = combination(below, coefficients[len(above) :])
        values = region.sharp(region.evaluate(outputs_at([bottom], outputs))[0])
        if values.is_positive or values.is_negative:
            return top if bottom == "1" else ("/", top, bottom)
    raise NotFound


def rational_inverse(graph: Graph, domain: Space) -> Graph:
    """A left inverse whose entries are quotients of polynomials of degree two at most."""
    if graph.inputs > MAX_TERMS:
        raise NotFound
    written(graph)
    inputs = points.sample(domain, SAMPLES + 4 * graph.outputs)
    images = graph.evaluate(inputs)
    if not np.isfinite(images).all():
        raise NotFound
    bases = [
        (terms, [np.stack([evaluate(item, images.T) for item in side], 1) for side in terms])
        for terms in _bases(graph.outputs)
    ]
    # Floats pick the bases that can work, since exact elimination is dear.
    likely = [[terms for terms, columns in bases if _seems_to_fit(target, *columns)] for target in inputs.T]
    if not all(likely):
        raise NotFound

    def solve(region: Region, outputs: list[Expression]) -> list[Expression]:
        inverse = []
        for target, candidates in zip(region.point, likely, strict=True):
            found = (attempt(_quotient)(region, outputs, target, *terms) for terms in candidates)
            if (entry := next(filter(None, found), None)) is None:
                raise NotFound
            inverse.append(entry)
        return inverse

    return formula(graph.outputs, argue(graph.exact, domain, Context(steps=FORMULA_STEPS), solve))


def _solved(graph: Graph, domain: Space) -> Graph:
    """By back substitution, in which the equations of the domain help."""
    from verify.checks.symbolic import back_substitution  # SymPy is slow to load

    equations = domain.equations(names(domain.size))
    return formula(graph.outputs, back_substitution(written(graph), equations, graph.inputs))


def _short(matrix: NDArray[np.floating]) -> list[list[fmpq]]:
    return [[to_fmpq(Fraction(entry).limit_denominator(1000)) for entry in row] for row in matrix]


def _logarithms(graph: Graph, domain: Space) -> Graph:
    """What undoes a softmax after a short matrix: a matrix after the logarithms of the outputs' ratios."""
    inputs = points.sample(domain, SAMPLES)
    ratios = np.log((images := graph.evaluate(inputs)) / images[:, -1:])
    if not np.isfinite(ratios).all():
        raise NotFound
    slopes = np.linalg.lstsq(inputs, ratios, rcond=None)[0].T
    logs = [("log", name) for name in names(graph.outputs)]
    differences = [subtract(entry, logs[-1]) for entry in logs]
    # Leaving the last inputs at zero keeps the weights whole numbers, where a pseudo-inverse would bring roots.
    slopes[:, np.linalg.matrix_rank(slopes, 1e-9) :] = 0
    weights = _short(np.linalg.pinv(slopes, 1e-9))
    return formula(graph.outputs, [combination(differences, row) for row in weights])


def _exponentials(graph: Graph, domain: Space) -> Graph:
    """What undoes coordinates of a simplex that are linear in the logarithms: a softmax after a matrix."""
    inputs = points.sample(domain, SAMPLES)
    if domain.kind != "simplex" or not np.isfinite(images := graph.evaluate(inputs)).all():
        raise NotFound
    rows = np.linalg.lstsq(images, np.log(inputs / inputs[:, -1:]), rcond=None)[0].T
    powers = [("exp", combination(names(graph.outputs), row)) for row in _short(rows)]
    return formula(graph.outputs, [("/", power, ("+", *powers)) for power in powers])


def _selection(graph: Graph, domain: Space) -> Graph:
    """Each input as ± the output that follows it most closely. That undoes a normalisation, or Gram–Schmidt."""
    written(graph)
    inputs = points.sample(domain, 8 * SAMPLES + 16 * graph.outputs)
    slopes = np.linalg.lstsq(np.nan_to_num(graph.evaluate(inputs)), inputs, rcond=None)[0].T
    chosen = [(int(np.abs(row).argmax()), row) for row in slopes]
    signs = [int(np.sign(row[k])) if abs(row[k]) > np.abs(slopes).max() / 4 else 0 for k, row in chosen]
    entries = [combination([f"x{k + 1}"], [fmpq(sign)]) for (k, _), sign in zip(chosen, signs, strict=True)]
    if domain.kind == "ball":
        entries = [("*", "1/2", domain.radius, entry) for entry in entries]
    return formula(graph.outputs, entries)


def _affine_section(graph: Graph, domain: Space) -> Graph:
    found = right_inverse(Subject([tidy(output) for output in written(graph)], [LINE] * graph.inputs))
    if found is None:
        raise NotFound
    return formula(graph.outputs, found)


def _agree(left: Floats, right: Floats) -> bool:
    """In most rows, since rounding spoils those in which an output saturates."""
    return bool(np.isclose(left, right, 1e-6, 1e-8).all(axis=1).mean() > 0.6)


def left_inverses(graph: Graph, domain: Space) -> Iterator[Graph]:
    """Formulas g with g(f(x)) = x at sampled points."""
    inputs = points.sample(domain, 24)
    for method in (rational_inverse, _exponentials, _solved, _logarithms):
        found = attempt(method)(graph, domain)
        if found and _agree(found.evaluate(graph.evaluate(inputs)), inputs):
            yield found


def right_inverses(graph: Graph, domain: Space) -> Iterator[Graph]:
    """Formulas s with ρ(s(y)) = y at sampled values y of the map."""
    images = graph.evaluate(points.sample(domain, 24))
    for method in (_affine_section, _selection, _logarithms, _solved, rational_inverse):
        found = attempt(method)(graph, domain)
        if found and _agree(graph.evaluate(found.evaluate(images)), images):
            yield found
