"""Identities between expressions, as exact polynomial identities after a substitution.

Each transcendental part becomes a generator: exp u = E, (cos u, sin u) = (c, s) with s² = 1 − c², √u = r with
r² = u, and so on. The result is valid at the points of the box where the expressions are defined.
"""

from collections.abc import Callable, Sequence
from functools import reduce

from flint import fmpq, fmpq_mpoly

from verify.kernel.core import Context
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, bottom_up, is_number, subexpressions, subtract
from verify.kernel.intervals import LINE, Interval
from verify.kernel.numbers import rational
from verify.kernel.ratios import MAX_DENSE_SIZE, Ratio, Ring, dense_size
from verify.kernel.rejection import Rejected

MAX_MULTIPLE = 24  # exp(ku) and cos(ku) are expanded up to this k; beyond it they get generators of their own
MAX_GENERATORS = 512
MAX_FACTORED = 64  # terms and degree

Turn = tuple[Ratio, Ratio]  # the cosine and sine of an angle


class Substitution(Ring):
    """Expressions as ratios, on the part of a box where every `assumed` expression is non-negative."""

    def __init__(
        self,
        size: int,
        box: Sequence[Interval],
        context: Context,
        units: dict[str, fmpq],
        assumed: Sequence[Expression],
    ) -> None:
        super().__init__(size, context)
        self.box = box
        self.units = units
        self.leaves: dict[str, Ratio] = {}
        self.atoms: list[tuple[str, Ratio, Ratio]] = []  # name, argument, generator
        self.assumed: list[Ratio] = []
        for expression in assumed:
            self.assumed.append(self.normal(expression))

    def normal(self, expression: Expression) -> Ratio:
        return bottom_up(expression, self.leaf, self.node)

    def add(self, a: Ratio, b: Ratio) -> Ratio:
        if a.bottom.is_one() or a.bottom != b.bottom:
            return super().add(a, b)
        # In many variables nothing is cancelled, so a shared bottom would be squared at every term of a sum.
        return self.ratio(super().add(self.whole(a.top), self.whole(b.top)).top, a.bottom)

    def leaf(self, text: str) -> Ratio:
        if is_number(text):
            return self.constant(rational(text))
        if text not in self.leaves:
            self.leaves[text] = self.generator(text)
        return self.leaves[text]

    def node(self, part: Expression, arguments: list[Ratio]) -> Ratio:
        name, u, one = part[0], arguments[0], self.constant(1)
        match name:
            case "+" | "*" | "/":
                return reduce({"+": self.add, "*": self.multiply, "/": self.divide}[name], arguments)
            case "^":
                return self.rational_power(u, rational(part[2]))
            case "abs":
                return self.absolute(u, part[1])
            case "min" | "max":
                gap = self.absolute(self.subtract(*arguments), subtract(*part[1:]))
                return self.scale(
                    fmpq(1, 2), self.add(self.add(*arguments), self.scale(1 if name == "max" else -1, gap))
                )
            case "exp":
                return self.exp(u)
            case "sinh" | "cosh":
                combine = self.add if name == "cosh" else self.subtract
                return self.scale(fmpq(1, 2), combine(self.exp(u), self.divide(one, self.exp(u))))
            case "tanh":
                square = self.power(self.exp(u), 2)
                return self.divide(self.subtract(square, one), self.add(square, one))
            case "sigmoid":
                return self.divide(self.exp(u), self.add(one, self.exp(u)))
            case "softplus":
                return self.log(self.add(one, self.exp(u)))
            case "log":
                return self.log(u)
            case "asinh":
                return self.odd(u, lambda v: self.log(self.add(v, self.hypotenuse(v))))
            case "cos" | "sin":
                return self.turn(u)[name == "sin"]
            case "sinc":
                if self.values(u).is_positive or self.values(u).is_negative:
                    return self.divide(self.turn(u)[1], u)
                return one if u.number == 0 else self.atom(name, self.scale(_leading_sign(u), u))
            case "atan" | "erf":
                return self.odd(u, lambda v: self.atom(name, v))
        raise Rejected(f"unknown function {name}")

    def values(self, u: Ratio | Expression) -> Interval:
        expression = self.expression(u) if isinstance(u, Ratio) else u
        self.context.spend(10 * len(subexpressions(expression)))
        try:
            return enclose(expression, self.box)
        except Rejected:
            return LINE

    def sign(self, u: Ratio, *spellings: Expression) -> int:
        """1 if surely u ≥ 0, −1 if surely u ≤ 0, and otherwise 0."""
        for known in self.assumed:
            if known.top and (factor := self.divide(u, known).number):
                return 1 if factor > 0 else -1
        for spelling in (*spellings, u):
            values = self.values(spelling)
            if values.low >= 0 or values.high <= 0:
                return 1 if values.low >= 0 else -1
        return 0

    def atom(self, name: str, u: Ratio, make: Callable[[], Ratio] | None = None) -> Ratio:
        """name(u), which is a new generator or what `make` gives: the same each time."""
        for known_name, argument, generator in self.atoms:
            if known_name == name and self.subtract(argument, u).number == 0:
                return generator
        generator = make() if make else self.generator((name, self.expression(u)))
        self.atoms.append((name, u, generator))
        return generator

    def argument(self, name: str, generator: Ratio) -> Ratio | None:
        """u, if this is the generator for name(u)."""
        return next((u for known_name, u, known in self.atoms if known_name == name and known == generator), None)

    def odd(self, u: Ratio, function: Callable[[Ratio], Ratio]) -> Ratio:
        return u if u.number == 0 else self.scale(_leading_sign(u), function(self.scale(_leading_sign(u), u)))

    def absolute(self, u: Ratio, *spellings: Expression) -> Ratio:
        if sign := self.sign(u, *spellings):
            return self.scale(sign, u)
        if not u.bottom.is_one() and (sign := self.sign(self.whole(u.bottom))):
            return self.divide(self.absolute(self.whole(u.top)), self.whole(sign * u.bottom))
        size = u.top.leading_coefficient()
        monic = self.scale(1 / size, u)
        atom = self.atom("abs", monic, lambda: self.radical(("abs", self.expression(monic)), monic, 2, monic.top))
        return self.scale(abs(size), atom)

    def radical(self, meaning: Expression, u: Ratio, degree: int, rest: fmpq_mpoly) -> Ratio:
        """A function r with (r·bottom)^degree = top·rest, for the top and bottom of u: the generator is r·bottom."""
        cleared = meaning if u.bottom.is_one() else ("*", meaning, self.polynomial_expression(u.bottom))
        return self.divide(self.generator(cleared, degree, self.times(u.top, rest)), self.whole(u.bottom))

    def hypotenuse(self, u: Ratio) -> Ratio:
        return self.root(self.add(self.constant(1), self.multiply(u, u)), 2)

    def rational_power(self, u: Ratio, exponent: fmpq) -> Ratio:
        if exponent.q > MAX_MULTIPLE:
            return self.atom(f"^{exponent}", u, lambda: self.generator(("^", self.expression(u), str(exponent))))
        return self.power(u if exponent.q == 1 else self.root(u, int(exponent.q)), int(exponent.p))

    def root(self, u: Ratio, degree: int) -> Ratio:
        """The non-negative root of u ≥ 0."""
        if u.top.is_zero():
            return u
        size = abs(u.top.leading_coefficient())
        # A number whose root is rational, as √(4/9) = 2/3.
        exact = fmpq(size.p.root(degree), size.q.root(degree))
        if u.number is not None and exact**degree == u.number:
            return self.constant(exact)
        # The leading coefficient comes out, so that √(2x) and √x share a generator.
        if u.number is None and size != 1:
            return self.multiply(self.root(self.constant(size), degree), self.root(self.scale(1 / size, u), degree))
        # A perfect power, as √(x² + 2x + 1) = |x + 1|.
        (content, above), (_, below) = _factors(u.top), _factors(u.bottom)
        if u.number is None and (content > 0 or degree % 2) and all(k % degree == 0 for _, k in above + below):
            parts = [self.power(self.whole(f), k // degree) for f, k in above + [(f, -k) for f, k in below]]
            whole = reduce(self.multiply, parts)
            return self.absolute(self.scale(1 / whole.top.leading_coefficient(), whole))
        # A quotient whose divisor has a known sign is the quotient of two roots.
        if not u.bottom.is_one() and (sign := self.sign(self.whole(u.bottom))):
            return self.divide(*(self.root(self.whole(sign * part), degree) for part in u))
        # Anything else becomes a new generator.
        meaning = "^", self.expression(u), f"1/{degree}"
        rest = self.power(self.whole(u.bottom), degree - 1).top
        return self.atom(f"root {degree}", u, lambda: self.radical(meaning, u, degree, rest))

    def multiple(self, kind: str, coefficient: fmpq, base: Ratio) -> tuple[int, Ratio]:
        """coefficient·base as k times a unit, shared with the other multiples of that base where k is small."""
        key = f"{kind} {base}"
        unit = self.units.setdefault(key, abs(coefficient))
        finer = unit / (coefficient / unit).q
        if max(unit, abs(coefficient)) > MAX_MULTIPLE * finer:
            finer = abs(coefficient)
        else:
            self.units[key] = finer
        return int((coefficient / finer).p), self.scale(finer, base)

    def exp(self, u: Ratio) -> Ratio:
        product = self.constant(1)
        for coefficient, base in self.terms(u):
            if (inside := self.argument("log", base)) is not None and abs(coefficient) <= MAX_MULTIPLE:
                factor = self.rational_power(inside, coefficient)
            else:
                count, unit = self.multiple("exp", coefficient, base)
                factor = self.power(self.atom("exp", unit), count)
            product = self.multiply(product, factor)
        return product

    def log(self, u: Ratio) -> Ratio:
        """log u for u > 0: the sum over its factors, if the sign of each is known."""
        (content, above), (scale, below) = _factors(u.top), _factors(u.bottom)
        factors = [(self.whole(f), k) for f, k in above + [(f, -k) for f, k in below]]
        signs = [self.sign(factor) for factor, _ in factors]
        if not all(signs):
            return self.atom("log", u)
        size = abs(content / scale)
        total = self.constant(0) if size == 1 else self.atom("log", self.constant(size))
        for (factor, count), sign in zip(factors, signs, strict=True):
            term = self.argument("exp", factor) or self.atom("log", self.scale(sign, factor))
            total = self.add(total, self.scale(count, term))
        return total

    def turn(self, u: Ratio) -> Turn:
        total = self.constant(1), self.constant(0)
        for coefficient, base in self.terms(u):
            if base == self.leaves.get("pi"):
                quarters = (2 * coefficient).floor()
                total = self.rotate(total, (self.constant(0), self.constant(1)), int(quarters % 4))
                coefficient -= fmpq(quarters, 2)
            slope = self.argument("atan", base)
            if slope is not None and coefficient.q == 1 and abs(coefficient) <= MAX_MULTIPLE:
                cosine = self.divide(self.constant(1), self.hypotenuse(slope))
                total = self.rotate(total, (cosine, self.multiply(slope, cosine)), int(coefficient.p))
            elif coefficient != 0:
                count, unit = self.multiple("turn", coefficient, base)
                total = self.rotate(total, self.unit_turn(unit), count)
        return total

    def unit_turn(self, angle: Ratio) -> Turn:
        cosine = self.atom("cos", angle)
        return cosine, self.atom(
            "sin", angle, lambda: self.generator(("sin", self.expression(angle)), 2, 1 - cosine.top**2)
        )

    def rotate(self, start: Turn, step: Turn, count: int) -> Turn:
        (c, s), dc, ds = start, step[0], self.scale(1 if count > 0 else -1, step[1])
        for _ in range(abs(count)):
            c, s = (
                self.subtract(self.multiply(c, dc), self.multiply(s, ds)),
                self.add(self.multiply(s, dc), self.multiply(c, ds)),
            )
        return c, s


def _leading_sign(u: Ratio) -> int:
    return 1 if u.top.leading_coefficient() > 0 else -1


def _factors(polynomial: fmpq_mpoly) -> tuple[fmpq, list[tuple[fmpq_mpoly, int]]]:
    """A constant and factors with multiplicities; a large polynomial is left whole."""
    if max(len(polynomial), polynomial.total_degree()) > MAX_FACTORED or dense_size(polynomial) > MAX_DENSE_SIZE:
        return fmpq(1), [(polynomial, 1)]
    content, factors = polynomial.factor()
    return content, [(factor, int(count)) for factor, count in factors]


def normal_forms(
    expressions: Sequence[Expression], box: Sequence[Interval], context: Context, assumed: Sequence[Expression] = ()
) -> tuple[Substitution, list[Ratio]]:
    """The expressions as ratios in one ring."""
    parts = {id(part): part for expression in (*expressions, *assumed) for part in subexpressions(expression)}
    functions = sum(not is_number(part) and part[0] not in ("+", "*", "/") for part in parts.values())
    size = min(MAX_GENERATORS, 16 * (2 + functions // 4))
    units: dict[str, fmpq] = {}
    # Meeting exp(x/2) after exp(x) refines the unit, and only another pass lets both use it.
    for _ in range(4):
        before = dict(units)
        ring = Substitution(size, box, context, units, assumed)
        ratios = [ring.normal(expression) for expression in expressions]
        if units == before or all(ratio.top.is_zero() for ratio in ratios):
            break
    return ring, ratios


def vanishes(
    expression: Expression, box: Sequence[Interval], context: Context, assumed: Sequence[Expression] = ()
) -> bool:
    """True only if the expression is zero wherever it is defined on the box and the assumptions hold."""
    return bool(normal_forms([expression], box, context, assumed)[1][0].top.is_zero())
