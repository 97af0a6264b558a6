"""Verdicts on generated maps on spaces, against an independent brute force."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import verify
from benchmarks._generated_spaces import collides, generate, is_injective
from benchmarks.harness import Ratio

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
    verdicts, opinions = (Counter(column) for column in zip(*map(judge, range(SAMPLES)), strict=True))
    work, decided = f"{SAMPLES} generated maps on spaces", verdicts["proved"] + verdicts["refuted"]
    detail = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    yield Ratio(f"{work}: decided", "all of them", decided / SAMPLES, must=0.85, detail=detail)
    detail = f"of {decided}, the brute force confirms {opinions['confirmed']} and contradicts {opinions['false']}"
    yield Ratio(f"{work}: false verdicts", "those decided", opinions["false"] / decided, 0, detail=detail, at_most=True)
