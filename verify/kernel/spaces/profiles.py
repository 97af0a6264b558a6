"""Maps that one function of one variable describes: on the norm of a vector, or on the eigenvalues of a matrix."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flint import fmpq_mat

from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, is_variable, subexpressions
from verify.kernel.graph import Layer, Map, expressions
from verify.kernel.intervals import LINE, ONE, POSITIVE, ZERO, Interval
from verify.kernel.numbers import rational
from verify.kernel.rejection import require
from verify.kernel.spaces.region import bottom_up_all
from verify.kernel.spaces.sets import NONNEGATIVE, Space


class Profile(NamedTuple):
    """The function in x1, and the interval that it is given.

    A spectral map applies it to each eigenvalue. A radial one takes a vector of length `unit`·x1 to the multiple of
    that vector whose signed length is the function's value.
    """

    is_radial: bool
    function: Expression
    interval: Interval
    unit: Expression = "1"


class _Monomial(NamedTuple):
    """factor · x[axis]^power, where the factor is an expression in the norm of x, written x1."""

    factor: Expression
    axis: int = -1
    power: int = 0


def _common(factors: Sequence[Expression], context: Context) -> Expression:
    """The one factor that every coordinate has. Reading each again bounds the cost of comparing them."""
    distinct = {context.expression(factor, 1) for factor in factors}
    require(len(distinct) == 1, "the coordinates have different factors")
    return distinct.pop()


def _sum(terms: Sequence[_Monomial], size: int, context: Context) -> _Monomial:
    groups: defaultdict[tuple[int, int], list[Expression]] = defaultdict(list)
    for term in terms:
        if term != _Monomial("0"):
            groups[term.axis, term.power].append(term.factor)
    sums = {key: factors[0] if len(factors) == 1 else ("+", *factors) for key, factors in groups.items()}
    if all((axis, 2) in sums for axis in range(size)):
        square = _product([_common([sums.pop((axis, 2)) for axis in range(size)], context), ("^", "x1", "2")])
        sums[-1, 0] = ("+", sums[-1, 0], square) if (-1, 0) in sums else square
    require(len(sums) <= 1, "the map mixes its coordinates")
    return next((_Monomial(factor, *key) for key, factor in sums.items()), _Monomial("0"))


def _product(factors: Sequence[Expression]) -> Expression:
    kept = [factor for factor in factors if factor != "1"]
    return ("*", *kept) if len(kept) > 1 else kept[0] if kept else "1"


def radial_factor(graph: Map, context: Context) -> Expression:
    """The φ of a map that is written φ(|x|)·x. Each is defined exactly where the other is."""
    require(graph.inputs == graph.outputs, "a radial map keeps the dimension")

    def leaf(text: str) -> _Monomial:
        return _Monomial("1", int(text[1:]) - 1, 1) if is_variable(text) else _Monomial(text)

    def node(part: Expression, arguments: list[_Monomial]) -> _Monomial:
        name, first = part[0], arguments[0]
        if name == "+":
            return _sum(arguments, graph.inputs, context)
        if name == "*":
            axes = {argument.axis for argument in arguments if argument.power}
            require(len(axes) <= 1, "the map mixes its coordinates")
            power = sum(argument.power for argument in arguments)
            return _Monomial(_product([argument.factor for argument in arguments]), max(axes, default=-1), power)
        if name == "^" and part[2] == "2" and first.power:
            return _Monomial(_product([first.factor, first.factor]), first.axis, 2 * first.power)
        if name == "^" and first == _Monomial(("^", "x1", "2")) and rational(part[2]) * 2 == 1:
            return _Monomial("x1")
        scalars = arguments[1:] if name == "/" else arguments
        require(not any(argument.power for argument in scalars), "a function is applied to one coordinate")
        return first._replace(factor=(name, *(argument.factor for argument in arguments)))

    outputs = expressions(graph, context)
    context.spend(10 * len(subexpressions(("+", *outputs))))
    found = bottom_up_all(outputs, leaf, node)
    require(all(item[1:] == (axis, 1) for axis, item in enumerate(found)), "an output is no multiple of its input")
    return _common([item.factor for item in found], context)


def _require_positive_definite(matrix: fmpq_mat, context: Context) -> None:
    """A symmetric matrix has real eigenvalues, which are positive exactly if det(t + A) has positive coefficients."""
    length = max(entry.height_bits() for entry in matrix.entries()) * len(set(map(str, matrix.entries())))
    context.spend(matrix.nrows() ** 3 * (1 + length // 1000))
    is_positive = all(coefficient > 0 for coefficient in (-matrix).charpoly().coeffs())
    require(matrix == matrix.transpose() and is_positive, "the base of a spectral layer is not positive definite")


def _only_transposes(select: Layer, side: int) -> bool:
    """Whether each entry is taken from its own place or from the opposite one, as when one triangle is read."""
    places = [(i * side + j, j * side + i) for i in range(side) for j in range(side)]
    return select.size == side**2 and all(k in pair for k, pair in zip(select["indices"], places, strict=True))


def read_profile(graph: Map, domain: Space, context: Context) -> Profile:
    """The profile of one spectral layer on symmetric matrices, or of a radial map on a ball or on all of R^n."""
    operations = [layer.op for layer in graph.layers]
    if operations in (["spectral"], ["select", "spectral"]):
        require(domain.kind in ("sym", "spd"), "the matrices may not be symmetric")
        require(len(operations) == 1 or _only_transposes(graph.layers[0], domain.shape[0]), "the entries are moved")
        _require_positive_definite(graph.layers[-1]["base"].matrix(), context)
        return Profile(False, graph.layers[-1]["expression"], POSITIVE if domain.kind == "spd" else LINE)
    require(domain.kind == "ball" or domain.is_whole, "a radial map needs a ball, or all of R^n")
    is_a_layer = operations == ["radial"]
    length = graph.layers[0]["expression"] if is_a_layer else ("*", "x1", radial_factor(graph, context))
    if domain.is_whole:
        return Profile(True, length, NONNEGATIVE)
    scaled = at(length, [_product([domain.radius, "x1"])])
    return Profile(True, scaled, Interval(ZERO, ONE, True, False), domain.radius)


def target_profile(profile: Profile, space: Space) -> tuple[Expression, Interval]:
    """The function in units of the space's radius, and the open interval in which it must lie to reach the space."""
    if not profile.is_radial:
        require(space.kind in ("sym", "spd"), "a spectral map gives symmetric matrices")
        return profile.function, POSITIVE if space.kind == "spd" else LINE
    if space.is_whole:
        return profile.function, LINE
    require(space.kind == "ball", "a radial map gives a ball, or all of R^n")
    return ("/", profile.function, space.radius), Interval(-ONE, ONE, False, False)
