"""Expressions on a space: identities modulo its equations, and enclosures that use its inequalities.

Interval arithmetic on the box around a ball cannot show that 1 − |x|² is positive. Here the argument of each function
is brought to a normal form, factored, and compared with what the space says of its points.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import NamedTuple, TypeVar

from flint import fmpq, fmpq_mpoly

from verify.kernel.algebra import MAX_GENERATORS, Substitution
from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose_leaf
from verify.kernel.expressions import (
    KINKS,
    Expression,
    bottom_up,
    is_variable,
    negate,
    operator_of,
    subexpressions,
    variable,
)
from verify.kernel.intervals import LINE, POSITIVE, Infinity, Interval
from verify.kernel.numbers import rational
from verify.kernel.ratios import Ratio
from verify.kernel.rejection import Rejected, require
from verify.kernel.spaces.sets import Space, rotation, squared_norm

T = TypeVar("T")

MAX_FACTORED = 400  # terms
MAX_FACTORED_DEGREE = 24
MAX_FACTORED_BITS = 40
MAX_PASSES = 3


class Value(NamedTuple):
    """A function that is defined on the whole space: its normal form, and an interval that holds its values."""

    ratio: Ratio
    range: Interval


def _parameters(space: Space) -> tuple[Space, list[Expression]]:
    """A space that maps onto this one, and that map. Its equations are such that division by them is a normal form."""
    names: list[Expression] = [variable(k) for k in range(space.size)]
    if (space.kind, space.shape) in (("so", (3, 3)), ("stiefel", (3, 2))):  # two columns of a rotation are a frame
        return Space("sphere", (4,)), [entry for k, entry in enumerate(rotation(names[:4])) if k % 3 < space.shape[1]]
    if space.kind == "hyperboloid":
        return Space.whole(space.dimension), [("^", squared_norm([space.radius, *names[:-1]]), "1/2"), *names[:-1]]
    if space.kind in ("sym", "spd"):
        side = space.shape[0]
        return space, [names[min(i, j) * side + max(i, j)] for i in range(side) for j in range(side)]
    return space, names


class Region(Substitution):
    """The functions on a space. `point` holds the coordinates of its general point, as expressions in x1, x2, ..."""

    def __init__(self, space: Space, size: int, context: Context, units: dict[str, fmpq]) -> None:
        source, self.point = _parameters(space)
        sides = source.enclosing_box()
        super().__init__(size, sides * (source.size // len(sides)), context, units, ())
        self.equations: list[fmpq_mpoly] = []
        self.bounds: list[tuple[fmpq_mpoly, Interval]] = []
        self.ranges: dict[int, Interval] = {}
        self.starts: dict[str, Value] = {}
        self.steps: dict[tuple[object, ...], tuple[Value, list[Value]]] = {}
        generic = self.point if source is space else [variable(k) for k in range(source.size)]
        # The variables are made first, so that every other generator leads them in the order of terms.
        for name in reversed(generic):
            self.normal(name)
        tops = [self.normal(equation).top for equation in source.equations(generic)]
        self.equations = [top for top in tops if not top.is_zero()]
        for expression, interval in (*space.conditions(self.point), *space.consequences(self.point)):
            known = self.normal(expression)
            if known.bottom.is_one() and not known.top.is_constant() and interval != LINE:
                self.bounds.append((known.top, interval))

    def reduced(self, polynomial: fmpq_mpoly) -> fmpq_mpoly:
        """Subtract multiples of the equations, which are zero on the space, until no leading term divides a term."""
        while True:
            start = polynomial = super().reduced(polynomial)
            for equation in self.equations:
                self.context.spend(10 + len(polynomial))
                leading = self.polynomials.term(equation.leading_coefficient(), equation.monomial(0))
                if quotient := polynomial // leading:
                    polynomial = polynomial - self.times(quotient, equation)
            if polynomial == start:
                return polynomial

    def ratio(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Ratio:
        """Sparse polynomials in many variables are cancelled too, as the signs of their factors are wanted."""
        top, bottom = super().ratio(top, bottom)
        if bottom.is_constant() or not self.affords(top, bottom):
            return Ratio(top, bottom)
        common = top.gcd(bottom)
        return Ratio(top / common, bottom / common)

    def root(self, u: Ratio, degree: int) -> Ratio:
        """Roots of numbers are related: a short one's is that of each prime in it, and √(a²b) is a√b if √b is known."""
        number = u.number
        if number is None or number <= 0:
            return super().root(u, degree)
        self.context.spend(2000 + number.height_bits() * len(self.atoms))
        for name, radicand, known in self.atoms:
            if name == f"root {degree}" and radicand.number:
                share = abs(number / radicand.number)
                if (factor := fmpq(share.p.root(degree), share.q.root(degree))) ** degree == share:
                    return self.scale(factor, known)
        if number.height_bits() > MAX_FACTORED_BITS:
            return super().root(u, degree)
        product = self.constant(1)
        for prime, count in (*number.p.factor(), *((prime, -count) for prime, count in number.q.factor())):
            whole, rest = divmod(int(count), degree)
            irrational = self.power(super().root(self.constant(fmpq(prime)), degree), rest)
            product = self.scale(fmpq(prime) ** whole, self.multiply(product, irrational))
        return product

    def affords(self, *polynomials: fmpq_mpoly) -> bool:
        """Whether they are small enough to factor; if so, that is paid for."""
        terms, degree = sum(map(len, polynomials)), max(int(item.total_degree()) for item in polynomials)
        is_small = terms <= MAX_FACTORED and degree <= MAX_FACTORED_DEGREE
        self.context.spend(terms * (10 + degree**2) if is_small else 0)
        return is_small

    def values(self, u: Ratio | Expression) -> Interval:
        if not isinstance(u, Ratio):  # `step` has already used the way it is spelled
            return LINE
        below = self.polynomial_values(u.bottom)
        if below.low < 0 < below.high:
            return LINE
        # A bottom is nowhere zero.
        return self.polynomial_values(u.top) / below.intersection(POSITIVE if below.high > 0 else -POSITIVE)

    def polynomial_values(self, polynomial: fmpq_mpoly) -> Interval:
        values = self.compared(polynomial)
        if values.is_positive or values.is_negative or polynomial.is_constant() or not self.affords(polynomial):
            return values
        content, factors = polynomial.factor()
        powers = (apply("^", [self.compared(factor), Interval.point(fmpq(count))]) for factor, count in factors)
        return values.intersection(reduce(Interval.__mul__, powers, Interval.point(content)))

    def compared(self, polynomial: fmpq_mpoly) -> Interval:
        """The values of p, also as λb + (p − λb) for each bounded b, with the λ that cancels the leading term of b."""
        values = self.termwise(polynomial)
        self.context.spend(5 * len(self.bounds))
        for known, interval in self.bounds:
            if share := polynomial[known.monomial(0)] / known.leading_coefficient():
                rest = self.termwise(polynomial - share * known)
                values = values.intersection(Interval.point(share) * interval + rest)
        return values

    def termwise(self, polynomial: fmpq_mpoly) -> Interval:
        self.context.spend(len(polynomial) * (60 + self.polynomials.nvars()))
        total = Interval.point(fmpq(0))
        for powers, coefficient in polynomial.terms():
            factors = [
                apply("^", [self.generator_values(index), Interval.point(fmpq(power))])
                for index, power in enumerate(powers)
                if power
            ]
            total += reduce(Interval.__mul__, factors, Interval.point(coefficient))
        return total

    def generator_values(self, index: int) -> Interval:
        if index not in self.ranges:
            self.ranges[index] = LINE  # what is known of it while it is worked out, or if it is undefined somewhere
            with suppress(Rejected):
                self.ranges[index] = self.evaluate([self.meanings[index]])[0].range
        return self.ranges[index]

    def sharp(self, value: Value) -> Interval:
        return value.range.intersection(self.values(value.ratio))

    def start(self, leaf: str) -> Value:
        if leaf not in self.starts:
            self.starts[leaf] = Value(self.leaf(leaf), enclose_leaf(leaf, self.box))
        return self.starts[leaf]

    def gap(self, part: Expression, arguments: list[Value]) -> Interval:
        """An enclosure of a − b at the kink max(a, b) or min(a, b), and of a at |a|."""
        first, second = arguments[0], self.start("0") if part[0] == "abs" else arguments[1]
        return self.sharp(Value(self.subtract(first.ratio, second.ratio), first.range - second.range))

    def step(self, part: Expression, arguments: list[Value]) -> Value:
        """One primitive; rejects unless it is defined on the whole space. A repeated part is worked out once."""
        self.context.spend(2 + len(arguments))
        key = part[0], *map(id, arguments)
        if key not in self.steps:  # holding the arguments keeps their ids from being reused
            self.steps[key] = self.new_step(part, arguments), arguments
        return self.steps[key][0]

    def new_step(self, part: Expression, arguments: list[Value]) -> Value:
        self.context.spend(30 * len(arguments))
        name, ranges = operator_of(part), [argument.range for argument in arguments]
        if name in ("min", "max"):
            gap = self.gap(part, arguments)
            if gap.low >= 0 or gap.high <= 0:
                return arguments[0 if (gap.low >= 0) == (name == "max") else 1]
        elif name == "abs" and (ranges[0].low >= 0 or ranges[0].high <= 0):
            return Value(self.scale(1 if ranges[0].low >= 0 else -1, arguments[0].ratio), abs(ranges[0]))
        elif name not in ("+", "*") and not (name == "^" and str(part[2]).isdigit()):
            guarded = 1 if name == "/" else 0
            ranges[guarded] = self.sharp(arguments[guarded])
        values = apply(name, ranges)
        return Value(self.node(part, [argument.ratio for argument in arguments]), values)

    def evaluate(self, expressions: Sequence[Expression]) -> list[Value]:
        """Rejects unless each is defined, and so continuous, on the whole space."""
        return bottom_up_all(expressions, self.start, self.step)

    def require_zero(self, expressions: Sequence[Expression]) -> None:
        require(all(value.ratio.top.is_zero() for value in self.evaluate(expressions)), "an identity may fail")

    def lies_in(self, value: Value, interval: Interval) -> bool:
        """Each finite end is also subtracted before enclosing, as 1 − s/(1 + s) is seen to be positive."""
        for (end, closed), sign in zip(interval.ends, (1, -1), strict=True):
            if not isinstance(end, Infinity):
                excess = Value(self.subtract(value.ratio, self.constant(end)), value.range - Interval.point(end))
                margin = self.sharp(excess) if sign > 0 else -self.sharp(excess)
                if not (margin.low >= 0 if closed else margin.is_positive):
                    return False
        return True

    def require_within(self, point: Sequence[Expression], space: Space) -> None:
        """Reject unless these coordinates are defined, and always those of a point of the space."""
        require(len(point) == space.size, "a point has the wrong number of coordinates")
        self.evaluate(point)
        self.require_zero(space.equations(point))
        conditions = space.conditions(point)
        values = self.evaluate([expression for expression, _ in conditions])
        inside = (self.lies_in(value, interval) for value, (_, interval) in zip(values, conditions, strict=True))
        require(all(inside), "a value may lie outside the space")

    def germ(self, outputs: Sequence[Expression], point: Sequence[Expression]) -> list[Expression]:
        """Expressions that equal the outputs around each place of this point, with the kinks that it avoids resolved.

        Rejects unless the outputs are defined on such a neighbourhood, in all of R^n.
        """
        coordinates = self.evaluate(point)

        def leaf(text: str) -> tuple[Expression, Value]:
            return text, coordinates[int(text[1:]) - 1] if is_variable(text) else self.start(text)

        def node(part: Expression, given: list[tuple[Expression, Value]]) -> tuple[Expression, Value]:
            branches, arguments = [branch for branch, _ in given], [value for _, value in given]
            if part[0] == "^" and rational(part[2]).q != 1:
                require(self.sharp(arguments[0]).is_positive, "a root may be taken at zero")
            value = self.step(part, arguments)
            gap = self.gap(part, arguments) if part[0] in KINKS else LINE
            if not (gap.is_positive or gap.is_negative):
                return (part[0], *branches), value
            if part[0] == "abs":
                return branches[0] if gap.is_positive else negate(branches[0]), value
            return branches[0 if gap.is_positive == (part[0] == "max") else 1], value

        return [branch for branch, _ in bottom_up_all(outputs, leaf, node)]


def bottom_up_all(
    expressions: Sequence[Expression], leaf: Callable[[str], T], node: Callable[[Expression, list[T]], T]
) -> list[T]:
    """`bottom_up` on several expressions, visiting the parts that they share once."""
    root, found = ("list", *expressions), list[T]()

    def visit(part: Expression, arguments: list[T]) -> T:
        if part is not root:
            return node(part, arguments)
        found.extend(arguments)
        return leaf("0")

    bottom_up(root, leaf, visit)
    return found


def on(space: Space, expressions: Sequence[Expression], context: Context, argument: Callable[[Region], T]) -> T:
    """Make an argument on the space, in a ring with room for the functions in these expressions.

    Meeting exp(x/2) after exp(x) refines the ring's unit, so an argument that fails then is given another pass.
    """
    parts = subexpressions(("+", "0", space.radius, *expressions))
    functions = sum(not isinstance(part, str) and part[0] not in ("+", "*", "/") and part[-1] != "2" for part in parts)
    size, units = min(MAX_GENERATORS, space.size + 16 + 4 * functions), dict[str, fmpq]()
    context.spend(len(parts) + space.size * max(space.shape) * (len(space.shape) - 1))
    for _ in range(MAX_PASSES - 1):
        before = dict(units)
        try:
            return argument(Region(space, size, context, units))
        except Rejected:
            if units == before:
                raise
    return argument(Region(space, size, context, units))
