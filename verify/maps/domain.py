"""Boxes as users type them: `R`, `[-1,1]` on every coordinate, `[0,1]x(0,inf)`, or with a shape, `[-3,3]^(1,2,2)`."""

import math
import re
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from flint import fmpq

from verify.errors import InputError
from verify.kernel.expressions import is_number, substitute, variable
from verify.kernel.intervals import INFINITY, LINE, MAX_DIMENSION, Extended, Infinity, Interval
from verify.maps.formula import Formula, read_formula

Domain: TypeAlias = tuple[str, ...]
Shape: TypeAlias = tuple[int, ...]
# What becomes of an end at a multiple of π: it is refused, or rounded in the tenth digit.
Ends: TypeAlias = Literal["exact", "inwards", "outwards"]

MAX_LENGTH = 100_000
MAX_AXES = 16
MAX_EXPONENT = 300  # searches guess in float64

_INTERVAL = r"([\[(])([^\[\](),;]*)[,;]([^\[\](),;]*)([\])])"
_POWER = r"(?:\^|\*\*)\s*([0-9]{1,8}(?![0-9])|[mn]|\([^()]*\))"
_SIDE = re.compile(rf"(?:{_INTERVAL}|[rℝ])\s*(?:{_POWER})?\s*")
_SEPARATOR = re.compile(r"[x×*]\s*")
_MULTIPLE_OF_PI = re.compile(r"\s*([-+−]?)\s*(?:([0-9./]+)\s*[*×·]?\s*)?(?:pi|π)\s*(/\s*[0-9.]+)?\s*")
_PI_BELOW, _PI_ABOVE = fmpq(3141592653, 10**9), fmpq(3141592654, 10**9)
_FORMS = "write R, [-1,1] for every coordinate, or one interval for each, as in [0,1]x[-2,2]"


class _End(NamedTuple):
    """`value`, or with `of_pi` that multiple of π."""

    value: Extended
    of_pi: bool = False

    def exact(self, upper: bool) -> Extended:
        if self.of_pi:
            raise InputError("here the domain cannot end at a multiple of pi: write a decimal near it, such as 3.14159")
        return self.value

    def outwards(self, upper: bool) -> Extended:
        return self.value * (_PI_ABOVE if upper == (self.value > 0) else _PI_BELOW) if self.of_pi else self.value

    def inwards(self, upper: bool) -> Extended:
        return self.outwards(not upper)


class _Side(NamedTuple):
    low: _End
    high: _End
    low_closed: bool = False
    high_closed: bool = False

    def spelled(self, end: Callable[[_End, bool], Extended]) -> str:
        interval = Interval(end(self.low, False), end(self.high, True), self.low_closed, self.high_closed)
        return str(interval.intersection(LINE))

    @property
    def of_pi(self) -> bool:
        """Whether it is π times an interval with rational ends, and is not one itself."""
        plain = [end.value for end in (self.low, self.high) if not end.of_pi]
        return len(plain) < 2 and all(isinstance(value, Infinity) or value == 0 for value in plain)


def read_domain(text: str | None, inputs: int) -> Domain:
    """One interval for each of `inputs` coordinates, spelled as certificates do. None is all of R^inputs."""
    return read_shaped_box(text, inputs)[0]


def read_enclosing_domain(text: str, inputs: int) -> Domain:
    """The same, with multiples of π rounded outwards in the tenth digit."""
    return read_shaped_box(text, inputs, "outwards")[0]


def read_shaped_box(text: str | None, inputs: int | None, ends: Ends = "exact") -> tuple[Domain, Shape]:
    """The sides in row-major order, and their shape. Without `inputs`, a bare interval is one number, of shape ()."""
    sides, shape = _read_sides(text, inputs)
    return _spelled(sides, {"exact": _End.exact, "inwards": _End.inwards, "outwards": _End.outwards}[ends]), shape


def read_shape(lengths: Sequence[str]) -> Shape:
    """The shape with these lengths, if it is within the limits."""
    for length in map(str.strip, lengths):
        if not re.fullmatch("0*[1-9][0-9]{0,17}", length[:100]):
            raise InputError(f"the domain's length {length[:40]!r} is not a whole number from 1 to {MAX_DIMENSION}")
    if len(lengths) > MAX_AXES:
        raise InputError(f"the domain has {len(lengths)} axes; the limit is {MAX_AXES}")
    shape = tuple(map(int, lengths))
    if math.prod(shape) > MAX_DIMENSION:
        raise InputError(f"the domain has {math.prod(shape)} coordinates; the limit is {MAX_DIMENSION}")
    return shape


def in_units_of_pi(formula: Formula, text: str | None) -> tuple[Formula, Domain]:
    """f on πI becomes f(πx) on I, in each coordinate that needs it. That is f after a homeomorphism."""
    sides, _ = _read_sides(text, formula.inputs)
    scaled = {variable(index): ("*", "pi", variable(index)) for index, side in enumerate(sides) if side.of_pi}
    sides = [
        side._replace(low=_End(side.low.value), high=_End(side.high.value)) if side.of_pi else side for side in sides
    ]
    outputs = tuple(substitute(output, scaled) for output in formula.outputs) if scaled else formula.outputs
    return Formula(formula.inputs, outputs), _spelled(sides, _End.exact)


def _spelled(sides: list[_Side], end: Callable[[_End, bool], Extended]) -> Domain:
    # A model's thousands of inputs mostly share one side.
    texts = {key: side.spelled(end) for key, side in {id(side): side for side in sides}.items()}
    return tuple(texts[id(side)] for side in sides)


def _read_sides(text: str | None, inputs: int | None) -> tuple[list[_Side], Shape]:
    factors = _read_factors("R" if text is None else text, inputs)
    count = sum(math.prod(shape) for _, shape in factors)
    side, shape = factors[0]
    if len(factors) > 1:
        if any(len(shape) > 1 for _, shape in factors):
            raise InputError("a domain with several axes has one interval for all its entries, as in [0,1]^(2,3)")
        shape = read_shape([str(count)])
    elif inputs is not None and shape in ((), (1,)):
        return [side] * inputs, (inputs,)
    if inputs not in (None, count):
        raise InputError(f"the domain has {count} coordinates, but the map takes {inputs}")
    return [side for side, lengths in factors for _ in range(math.prod(lengths))], shape


def _read_factors(text: str, inputs: int | None) -> list[tuple[_Side, Shape]]:
    """Each interval of a product, with the shape that it is raised to."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"the domain has {len(text)} characters; the limit is {MAX_LENGTH}")
    factors: list[tuple[_Side, Shape]] = []
    rest = text.strip().lower()
    while True:
        match = _SIDE.match(rest)
        if match is None:
            raise InputError(f"cannot read the domain at {rest[:40]!r}: {_FORMS}")
        side = _read_side(*match.group(1, 2, 3, 4)) if match[1] else _Side(_End(-INFINITY), _End(INFINITY))
        factors.append((side, _read_power(match[5], inputs)))
        rest = rest[match.end() :]
        if not rest:
            return factors
        rest = _SEPARATOR.sub("", rest, count=1) if _SEPARATOR.match(rest) else rest


def _read_power(power: str | None, inputs: int | None) -> Shape:
    if power is None:
        return ()
    if power not in ("m", "n"):
        return read_shape(re.split("[,x×]", power.strip("()").strip().removesuffix(",")))
    if inputs is None:
        raise InputError(f"here nothing says what {power} is: write the length, as in R^3")
    return (inputs,)


def _read_side(opening: str, start: str, stop: str, closing: str) -> _Side:
    low, high = _read_end(start), _read_end(stop)
    if not low.outwards(True) < high.outwards(False):
        problem = "is a single point" if low == high and opening + closing == "[]" else "is empty"
        raise InputError(f"the domain {opening}{start},{stop}{closing} {problem}: its lower end must be the smaller")
    return _Side(low, high, opening == "[", closing == "]")


def read_number(text: str) -> Fraction | None:
    """The decimal or fraction that the text spells, if it does."""
    try:
        (value,) = read_formula(text).outputs
    except (InputError, ValueError):
        return None
    return Fraction(value) if is_number(value) else None


def _read_end(text: str) -> _End:
    if infinite := re.fullmatch(r"\s*([-+−]?)\s*(?:inf|infinity|oo|∞)\s*", text):
        return _End(INFINITY if infinite[1] in ("", "+") else -INFINITY)
    multiple = _MULTIPLE_OF_PI.fullmatch(text)
    end = read_number(f"{multiple[1]}{multiple[2] or 1}{multiple[3] or ''}" if multiple else text)
    if end is None:
        raise InputError(
            f"the domain's end {text.strip()[:40]!r} is not a decimal, a fraction, a multiple of pi or inf"
        )
    if abs(end) > 10**MAX_EXPONENT:
        raise InputError(f"the domain's end {text.strip()[:40]!r} is beyond the limit of 1e{MAX_EXPONENT}; write inf")
    return _End(fmpq(end.numerator, end.denominator), bool(multiple))
