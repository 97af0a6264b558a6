"""Numbers, expressions and boxes as text for people."""

from collections.abc import Sequence
from fractions import Fraction

from verify.kernel.expressions import Expression, bottom_up, is_number, is_variable
from verify.kernel.intervals import LINE, Infinity, Interval, read_box

PARAMETER = "p:"  # marks a leaf that is a parameter's name, so that it is taken for neither a number nor a variable


def show_number(number: Fraction) -> str:
    """A decimal where a short one is exact, otherwise a fraction."""
    if number.denominator == 1 or not 1e-300 < abs(number) < 1e300:
        return str(number)
    decimal = f"{float(number):.12g}"
    return decimal if Fraction(decimal) == number else str(number)


def show(expression: Expression, name: str | None = None) -> str:
    """Text that `read_formula` reads as the same function. `name` replaces that of the only variable."""
    sum_, product, power, atom = range(4)

    def wrap(part: tuple[str, int], least: int) -> str:
        return part[0] if part[1] >= least else f"({part[0]})"

    def leaf(text: str) -> tuple[str, int]:
        if not is_number(text):
            return name if name and is_variable(text) else text.removeprefix(PARAMETER), atom
        shown = show_number(Fraction(text))
        return shown, product if shown.startswith("-") or "/" in shown else atom

    def node(part: Expression, parts: list[tuple[str, int]]) -> tuple[str, int]:
        if part[0] == "+":
            terms = [f"- {text[1:]}" if text.startswith("-") else f"+ {text}" for text, _ in parts[1:]]
            return " ".join([parts[0][0], *terms]), sum_
        if part[0] == "*":
            text = "*".join([wrap(parts[0], product), *(wrap(factor, power) for factor in parts[1:])])
            return "-" + text[3:] if text.startswith("-1*") else text, product
        if part[0] == "/":
            return f"{wrap(parts[0], product)}/{wrap(parts[1], power)}", product
        if part[0] == "^":
            return f"{wrap(parts[0], atom)}^{wrap(parts[1], atom)}", power
        return f"{part[0]}({', '.join(text for text, _ in parts)})", atom

    return bottom_up(expression, leaf, node)[0]


def show_interval(interval: Interval) -> str:
    """An interval for people to read, with decimals where they are exact."""
    if interval == LINE:
        return "R"
    low, high = (
        str(end) if isinstance(end, Infinity) else show_number(Fraction(int(end.p), int(end.q)))
        for end in (interval.low, interval.high)
    )
    return f"{'[' if interval.low_closed else '('}{low}, {high}{']' if interval.high_closed else ')'}"


def show_domain(domain: Sequence[str]) -> str:
    """A domain for people to read, such as R^3 or [0, 1] x [-2, 2]."""
    if len(set(domain)) == 1:
        return show_interval(read_box(domain[:1])[0]) + (f"^{len(domain)}" if len(domain) > 1 else "")
    return " x ".join(show_interval(side) for side in read_box(domain))
