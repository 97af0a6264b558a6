"""Verdicts on generated maps on spaces, against an independent brute force."""

from collections.abc import Iterator
from fractions import Fraction

import verify
from benchmarks._generated_spaces import collides, generate, is_injective
from benchmarks.harness import Ratio, against_brute_force

SAMPLES = 200


def judge(seed: int) -> tuple[str, str]:
    """The verdict on one map, and whether the brute force has it "confirmed", "unopposed" or "false"."""
    sample = generate(seed)
    answer, truth = verify.check(sample.formula, "injective", sample.domain)[0], is_injective(sample)
    if answer.verdict not in ("proved", "refuted"):
        return answer.verdict, "unopposed"
    if witness := answer.fields.get("witness"):
        x, y = (tuple(map(Fraction, witness[name])) for name in "xy")
        return answer.verdict, "confirmed" if collides(sample, x, y) else "false"
    agrees = truth == (answer.verdict == "proved")
    return answer.verdict, "unopposed" if truth is None else "confirmed" if agrees else "false"


def measure() -> Iterator[Ratio]:
    yield from against_brute_force("maps on spaces", judge, SAMPLES, must=0.85)
