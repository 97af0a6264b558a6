"""The sign of a function of one variable, for all values of its parameters at once.

A function is a ratio of polynomials in generators. Each generator has an interval, and the outputs of a softmax add up
to 1. One generator is the variable, which runs through one of `RANGES`. A sign is an interval too, such as (0,∞).
"""

import math
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from operator import add
from typing import NamedTuple

from flint import fmpq, fmpq_mpoly

from verify.kernel.core import Context
from verify.kernel.enclosure import apply, enclose_leaf
from verify.kernel.expressions import DERIVATIVES, bottom_up, is_number, operator_of
from verify.kernel.intervals import LINE, ONE, POSITIVE, ZERO, Interval
from verify.kernel.numbers import rational
from verify.kernel.ratios import MAX_BITS, MAX_TERMS, Ratio, Ring
from verify.kernel.rejection import require

MAX_DEGREE = 48
MAX_ENCLOSED_TERMS = 40  # of a longer ratio, the sign is quicker to find and about as telling
MAX_FACTORED_TERMS = 12  # into irreducible factors
HALF = fmpq(1, 2)

UNIT = Interval(ZERO, ONE, False, False)
RANGES = (UNIT, POSITIVE, -POSITIVE, LINE)


class Atom(NamedTuple):
    """What a generator stands for: a primitive of a ratio. The `exponent` is that of a fractional power."""

    name: str
    argument: Ratio
    exponent: fmpq


def is_strict(sign: Interval) -> bool:
    return sign.is_positive or sign.is_negative


def _sign(values: Interval) -> Interval:
    return values * POSITIVE


class Signs(Ring):
    """Every ratio that is made here is defined on the variable's whole range: `primitive` rejects any other."""

    def __init__(self, size: int, context: Context) -> None:
        super().__init__(size, context)
        self.ranges: dict[int, Interval] = {}
        self.simplices: list[list[int]] = []
        self.atoms: dict[int, Atom] = {}
        self.named: dict[str, Ratio] = {}
        self.exceeds: dict[int, Ratio] = {}  # for a square root r, some u with r > |u|
        self.signs: dict[str, Interval] = {}
        self.variables = {self.index(self.bounded(values)): values for values in RANGES}

    # Arithmetic

    def index(self, generator: Ratio) -> int:
        (index,) = self.used(generator.top)
        return index

    def used(self, polynomial: fmpq_mpoly) -> list[int]:
        degrees = polynomial.degrees()
        return [index for index in self.meanings if degrees[index] > 0]

    def bounded(self, values: Interval) -> Ratio:
        """A new generator, of which only this is known."""
        generator = self.generator("")
        self.ranges[self.index(generator)] = values
        return generator

    def simplex(self, ranges: Sequence[Interval]) -> list[Ratio]:
        """New generators that add up to 1."""
        generators = [self.bounded(values) for values in ranges]
        self.simplices.append([self.index(generator) for generator in generators])
        return [self.ratio(*generator) for generator in generators]

    def times(self, left: fmpq_mpoly, right: fmpq_mpoly) -> fmpq_mpoly:
        if left.is_one() or right.is_one():
            return right if left.is_one() else left
        self.context.spend(10 + len(left) * len(right))
        product = left * right
        bits = 0 if product.is_zero() else product.leading_coefficient().height_bits()
        is_small = len(product) <= MAX_TERMS and product.total_degree() <= MAX_DEGREE and bits <= MAX_BITS
        require(bool(is_small), "a piece is too large to expand")
        return product

    def ratio(self, top: fmpq_mpoly, bottom: fmpq_mpoly) -> Ratio:
        """In lowest terms. A linear one has the fewest terms that the sums of 1 allow, so equal ones are alike."""
        if not bottom.is_constant():
            self.context.spend(30 + 10 * (len(top) + len(bottom)))
            common = top.gcd(bottom)
            top, bottom = top / common, bottom / common
        if not bottom.is_one():
            scale = bottom.leading_coefficient()
            top, bottom = top / scale, bottom / scale
        for block, weights in self.linear_parts(top) if bottom.is_one() else ():
            if 2 * weights.count(ZERO) <= len(weights):
                top = self.shifted(top, block, max(weights, key=weights.count))
        return Ratio(top, bottom)

    def add(self, a: Ratio, b: Ratio) -> Ratio:
        """Over the least common denominator, which keeps what is expanded small."""
        self.context.spend(10 + 10 * (len(a.bottom) + len(b.bottom)))
        common = a.bottom.gcd(b.bottom)
        left, right = b.bottom / common, a.bottom / common
        return self.ratio(self.times(a.top, left) + self.times(b.top, right), self.times(a.bottom, left))

    def linear_parts(self, polynomial: fmpq_mpoly) -> Iterator[tuple[list[int], list[fmpq]]]:
        """Of a linear polynomial: each simplex that it mentions, with the coefficient of each generator there."""
        if polynomial.total_degree() == 1 and self.simplices:
            self.context.spend(10 + len(self.meanings))
            used = self.used(polynomial)
            # Terms are in the order of their generators' indices, and the constant is last.
            weights = dict(zip(sorted(used), polynomial.coeffs()[: len(used)], strict=True))
            for block in self.simplices:
                if not weights.keys().isdisjoint(block):
                    yield block, [weights.get(index, ZERO) for index in block]

    def shifted(self, polynomial: fmpq_mpoly, block: list[int], weight: fmpq) -> fmpq_mpoly:
        """p − weight·(Σ s − 1), which has the values of p."""
        return polynomial - weight * (sum(map(self.polynomials.gen, block)) - 1) if weight else polynomial

    def moving(self, a: Ratio) -> list[int]:
        """The generators in a ratio that depend on the variable."""
        used = sorted({*self.used(a.top), *self.used(a.bottom)})
        return [k for k in used if k in self.variables or (k in self.atoms and self.moving(self.atoms[k].argument))]

    def coefficients(self, polynomial: fmpq_mpoly, index: int) -> list[fmpq_mpoly]:
        """Those of 1, g, g², ... for one generator g."""
        found = []
        while not polynomial.is_zero():
            self.context.spend(10 + len(polynomial))
            polynomial, rest = divmod(polynomial, self.polynomials.gen(index))
            found.append(rest)
        return found

    # Primitives

    def leaf(self, text: str) -> Ratio:
        if text not in self.named:
            self.named[text] = (
                self.constant(rational(text)) if is_number(text) else self.bounded(enclose_leaf(text, ()))
            )
        return self.named[text]

    def primitive(self, name: str, arguments: list[Ratio]) -> Ratio:
        """Any primitive but a kink; rejects unless it is shown to be defined."""
        u = arguments[0]
        if name in ("+", "*") and all(argument.bottom.is_one() for argument in arguments):
            tops = [argument.top for argument in arguments]
            return self.ratio(reduce(add if name == "+" else self.times, tops), u.bottom)
        if name in ("+", "*"):
            return reduce(self.add if name == "+" else self.multiply, arguments)
        if name == "/":
            require(is_strict(self.sign(arguments[1])), "a divisor may be zero")
            return self.divide(*arguments)
        exponent = rational(arguments[1].number) if name == "^" else ONE
        if exponent < 0:
            return self.primitive("/", [self.constant(1), self.primitive("^", [u, self.constant(-exponent)])])
        if name == "^" and exponent.q == 1:
            return self.power(u, int(exponent.p))
        root = self.exact_root(u) if exponent == HALF else None
        return root or self.atom(Atom(name, u, exponent))

    def atom(self, atom: Atom) -> Ratio:
        key = str(atom)
        if key not in self.named:
            values = apply(
                atom.name, [self.enclosure(atom.argument), Interval.point(atom.exponent)][: 1 + (atom.name == "^")]
            )
            if values.is_point:
                return self.constant(values.low)
            self.named[key] = self.bounded(values)
            index = self.index(self.named[key])
            self.atoms[index] = atom
            square = self.completed_square(atom.argument) if atom.exponent == HALF else None
            if square and square[1].is_positive:
                self.exceeds[index] = square[0]
        return self.named[key]

    def exact_root(self, a: Ratio) -> Ratio | None:
        """√a, if a is the square of a ratio whose sign is known."""
        if a.top.is_zero():
            return a
        if a.top.leading_coefficient() < 0 or any(degree % 2 for degree in a.top.degrees()):
            return None
        self.context.spend(1000 + 50 * (len(a.top) + len(a.bottom)))
        (above, tops), (below, bottoms) = a.top.factor_squarefree(), a.bottom.factor_squarefree()
        size = abs(above / below)
        factors = [self.power(self.whole(f), int(k) // 2) for f, k in tops]
        factors += [self.power(self.whole(f), -(int(k) // 2)) for f, k in bottoms]
        root = reduce(self.multiply, factors, self.constant(fmpq(size.p.isqrt(), size.q.isqrt())))
        if not self.subtract(self.multiply(root, root), a).top.is_zero():
            return None
        sign = self.sign(root)
        return root if sign.low >= 0 else self.scale(-1, root) if sign.high <= 0 else None

    def slope(self, a: Ratio) -> Ratio:
        """The derivative in the variable; rejects unless it exists on the whole range."""
        total = self.constant(0)
        for index in self.moving(a):
            top = self.times(a.top.derivative(index), a.bottom) - self.times(a.top, a.bottom.derivative(index))
            rate = self.ratio(top, self.times(a.bottom, a.bottom))
            total = self.add(total, self.multiply(rate, self.atom_slope(index)) if index in self.atoms else rate)
        return total

    def atom_slope(self, index: int) -> Ratio:
        name, u, exponent = self.atoms[index]
        if name == "^":
            outer = self.primitive("/", [self.whole(exponent * self.polynomials.gen(index)), u])
        else:
            outer = bottom_up(
                DERIVATIVES[name]("x1"),
                lambda text: u if text == "x1" else self.leaf(text),
                lambda part, arguments: self.primitive(operator_of(part), arguments),
            )
        return self.multiply(outer, self.slope(u))

    # Signs

    def enclosure(self, a: Ratio) -> Interval:
        if len(a.top) + len(a.bottom) > MAX_ENCLOSED_TERMS:
            return self.sign(a)
        below = self.termwise(a.bottom)
        values = self.termwise(a.top) / below if is_strict(below) else LINE
        return values if is_strict(values) else values.intersection(self.sign(a))

    def sign(self, a: Ratio) -> Interval:
        is_quadratic = a.top.degrees()[next(iter(self.variables))] == 2
        for factor in (1, -1) if is_quadratic else ():
            square = self.completed_square(self.scale(factor, a))
            if square and square[1].is_positive:
                return POSITIVE if factor == 1 else -POSITIVE
        return self.plain_sign(a)

    def plain_sign(self, a: Ratio) -> Interval:
        below = self.polynomial_sign(a.bottom)
        if below.low < 0 < below.high:
            return _sign(Interval.point(ZERO) if a.top.is_zero() else LINE)
        return self.polynomial_sign(a.top) * (POSITIVE if below.high > 0 else -POSITIVE)  # a bottom is nowhere zero

    def completed_square(self, a: Ratio) -> tuple[Ratio, Interval] | None:
        """For a quadratic a in θ, the line u from √a(0) to −√a(1), and the sign of a − u²."""
        theta = next(iter(self.variables))
        if self.moving(a) != [theta] or a.bottom.degrees()[theta] > 0 or a.top.degrees()[theta] > 2:
            return None
        powers = self.coefficients(a.top, theta)
        first = self.exact_root(self.ratio(powers[0], a.bottom))
        last = first and self.exact_root(self.ratio(reduce(add, powers), a.bottom))
        if first is None or last is None:
            return None
        u = self.subtract(first, self.multiply(self.add(first, last), self.whole(self.polynomials.gen(theta))))
        return u, self.plain_sign(self.subtract(a, self.multiply(u, u)))

    def polynomial_sign(self, polynomial: fmpq_mpoly) -> Interval:
        if polynomial.is_constant():
            if polynomial.is_zero():
                return Interval.point(ZERO)
            return POSITIVE if polynomial.leading_coefficient() > 0 else -POSITIVE
        self.context.spend(20 + 10 * len(polynomial))
        key = str(polynomial)
        if key not in self.signs:
            found = LINE
            for sign in self.signs_of(polynomial):
                if is_strict(found := found.intersection(sign)):
                    break
            self.signs[key] = found
        return self.signs[key]

    def signs_of(self, polynomial: fmpq_mpoly) -> Iterator[Interval]:
        """Enclosures of the sign by several arguments, the cheap ones first."""
        used, forms = self.used(polynomial), [polynomial]
        for extreme in (min, max):  # then the coefficients on each simplex have one sign
            forms.append(polynomial)
            for block, weights in self.linear_parts(polynomial):
                forms[-1] = self.shifted(forms[-1], block, extreme(weights))
        if all(self.ranges[index].is_positive for index in used):  # and so are those of a simplex
            for coefficients in (form.coeffs() for form in forms):
                if coefficients and (min(coefficients) > 0 or max(coefficients) < 0):
                    yield POSITIVE if coefficients[0] > 0 else -POSITIVE
        arguments = [partial(self.by_coefficients, polynomial, k) for k in used if self.variables.get(k, LINE) != LINE]
        arguments += [partial(self.by_factors, polynomial)] if polynomial.total_degree() > 1 else []
        is_curved = any(polynomial.degrees()[k] > 1 for k in self.variables)  # then its coefficients are long
        for argument in reversed(arguments) if is_curved else arguments:
            yield argument()
        for index in used:
            if index in self.exceeds and polynomial.degrees()[index] == 1:
                yield from self.by_root(polynomial, index)
        in_simplices = {index for block in self.simplices for index in block}
        if not in_simplices.isdisjoint(
            used
        ):  # then the sums of 1 may help once the other generators are out of the way
            others = [
                k for k in used if k not in in_simplices and k not in self.variables and self.ranges[k].is_positive
            ]
            yield from [self.by_coefficients(polynomial, k) for k in others[:1]]
        for form in forms if polynomial.total_degree() == 1 else forms[:1]:
            yield _sign(self.termwise(form))

    def by_coefficients(self, polynomial: fmpq_mpoly, index: int) -> Interval:
        """On (0,1), p is a sum of terms b·θᵏ(1 − θ)ⁿ⁻ᵏ, as Bernstein wrote it. On a half-line, of terms b·|t|ᵏ."""
        powers = self.coefficients(polynomial, index)
        n = len(powers) - 1
        if self.variables.get(index) == UNIT:
            terms = [reduce(add, [math.comb(n - i, k - i) * powers[i] for i in range(k + 1)]) for k in range(n + 1)]
        else:
            terms = [term if self.ranges[index].is_positive or k % 2 == 0 else -term for k, term in enumerate(powers)]
        terms = [self.ratio(term, self.polynomials.constant(1)).top for term in terms]
        signs = [self.polynomial_sign(term) for term in terms if not term.is_zero()]
        return reduce(add, signs, Interval.point(ZERO))

    def by_factors(self, polynomial: fmpq_mpoly) -> Interval:
        self.context.spend(1000 + 50 * len(polynomial))
        content, factors = polynomial.factor_squarefree()  # which is quicker, and often enough
        if sum(count for _, count in factors) == 1 and len(polynomial) <= MAX_FACTORED_TERMS:
            content, factors = polynomial.factor()
        if sum(count for _, count in factors) == 1:
            return LINE
        powers = (apply("^", [self.polynomial_sign(f), Interval.point(fmpq(count))]) for f, count in factors)
        return reduce(Interval.__mul__, powers, _sign(Interval.point(content)))

    def by_root(self, polynomial: fmpq_mpoly, index: int) -> Iterator[Interval]:
        """p + q·r = (p ± q·u) + q·(r ∓ u), and r ∓ u is positive."""
        p, q = map(self.whole, self.coefficients(polynomial, index))
        for combine in (self.add, self.subtract):
            yield self.plain_sign(combine(p, self.multiply(q, self.exceeds[index]))) + self.plain_sign(q)

    def termwise(self, polynomial: fmpq_mpoly) -> Interval:
        used = self.used(polynomial)
        self.context.spend(len(polynomial) * (60 + self.polynomials.nvars()))
        total = Interval.point(ZERO)
        for powers, coefficient in polynomial.terms():
            factors = [
                self.ranges[k] if powers[k] == 1 else apply("^", [self.ranges[k], Interval.point(fmpq(powers[k]))])
                for k in used
                if powers[k]
            ]
            total += reduce(Interval.__mul__, factors, Interval.point(coefficient))
        return total

    def is_injective_or_constant(self, a: Ratio) -> bool:
        """True only if a, which holds one square root, solves an equation that is linear in the variable.

        From a = (n₀ + n₁r)/(m₀ + m₁r) and r² = D comes (m₀a − n₀)² = D(m₁a − n₁)². If a factor that is nowhere zero
        leaves α(a)·x + β(a) = 0, with α and β not both the zero polynomial, then a is constant or determines x.
        """
        moving = self.moving(a)
        roots = [index for index in moving if index in self.atoms]
        if len(roots) != 1 or self.atoms[roots[0]].exponent != HALF:
            return False
        square = self.atoms[roots[0]].argument
        parts = [self.coefficients(part, roots[0]) for part in a]
        if max(map(len, parts)) > 2 or not self.sign(square).is_positive:
            return False
        if any(index in self.atoms for index in self.moving(square)):
            return False
        top, bottom = ((*part, self.polynomials.constant(0))[:2] for part in parts)

        def norm(u: Sequence[fmpq_mpoly], v: Sequence[fmpq_mpoly]) -> fmpq_mpoly:
            return self.times(self.times(u[0], v[0]), square.bottom) - self.times(self.times(u[1], v[1]), square.top)

        equation = [norm(top, top), norm(top, bottom), norm(bottom, bottom)]
        self.context.spend(20 * sum(map(len, equation)))
        common = reduce(fmpq_mpoly.gcd, equation)
        if not is_strict(self.polynomial_sign(common)):
            return False
        equation = [term / common for term in equation]
        is_linear = all(term.degrees()[index] <= 1 for term in equation for index in self.variables)
        return is_linear and any(is_strict(self.polynomial_sign(term)) for term in equation)
