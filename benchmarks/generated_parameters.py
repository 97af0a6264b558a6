"""Verdicts on generated families with a parameter, against a brute force in fractions that shares no code with them."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise

import verify
from benchmarks.harness import Ratio, against_brute_force

SAMPLES = 100
Function = Callable[[Fraction], Fraction]

UNITS: dict[str, Function] = {
    "x": lambda x: x,
    "x^2": lambda x: x**2,
    "x^3": lambda x: x**3,
    "relu(x)": lambda x: max(x, Fraction(0)),
    "abs(x - 1/2)": lambda x: abs(x - Fraction(1, 2)),
    "hardtanh(x)": lambda x: max(min(x, Fraction(1)), Fraction(-1)),
    "softsign(x)": lambda x: x / (1 + abs(x)),
    "1/(1 + x^2)": lambda x: 1 / (1 + x**2),
}
# The last two are traps: they are harmless at both ends of a range that holds 0 or 1/3, and not between.
WEIGHTS: dict[str, Function] = {
    "a": lambda a: a,
    "(1 - a)": lambda a: 1 - a,
    "(a^2 - 1)": lambda a: a**2 - 1,
    "(3*a - 1)^2": lambda a: (3 * a - 1) ** 2,
}


@dataclass(frozen=True)
class Family:
    """slope·x plus some weighted units, for x in [−reach, reach] and a from `low` to `high`."""

    slope: int
    terms: tuple[tuple[str, str], ...]
    reach: int
    low: Fraction
    high: Fraction

    @property
    def formula(self) -> str:
        return " + ".join([f"{self.slope}*x", *(f"{weight}*{unit}" for weight, unit in self.terms)])

    def seems_injective(self, a: Fraction, steps: int) -> bool:
        """False is certain: the values on a grid are not strictly monotone."""
        grid = (Fraction(k * self.reach, steps) for k in range(-steps, steps + 1))
        values = [self.slope * x + sum(WEIGHTS[w](a) * UNITS[unit](x) for w, unit in self.terms) for x in grid]
        return {(left < right) - (left > right) for left, right in pairwise(values)} in ({1}, {-1})


def generate(seed: int) -> Family:
    rng = random.Random(seed)
    terms = tuple((rng.choice(list(WEIGHTS)), rng.choice(list(UNITS))) for _ in range(rng.choice([1, 1, 2])))
    low, high = sorted(rng.sample(range(-6, 7), 2))
    return Family(rng.choice([0, 1, 2, 4]), terms, rng.choice([1, 2]), Fraction(low, 4), Fraction(high, 4))


def judge(seed: int) -> tuple[str, str]:
    """The verdict on one family, and whether the brute force has it "confirmed", "unopposed" or "false"."""
    family = generate(seed)
    ranges = {"a": f"[{family.low},{family.high}]"}
    answer = verify.check(family.formula, "injective", f"[-{family.reach},{family.reach}]", parameters=ranges)[0]
    if answer.verdict == "refuted":
        a = Fraction(answer["fails_at"]["a"])
        is_confirmed = not family.seems_injective(a, 40) or not family.seems_injective(a, 4000)
        return (
            answer.verdict,
            "false" if not family.low <= a <= family.high else "confirmed" if is_confirmed else "unopposed",
        )
    values = (Fraction(k, 12) for k in range(int(12 * family.low), int(12 * family.high) + 1))
    is_false = answer.verdict == "proved" and not all(family.seems_injective(a, 40) for a in values)
    return answer.verdict, "false" if is_false else "unopposed"


def measure() -> Iterator[Ratio]:
    yield from against_brute_force("families with a parameter", judge, SAMPLES, must=0.85)
