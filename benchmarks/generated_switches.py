"""Verdicts on generated torch functions with switches, against an independent brute force. It needs torch."""

from collections.abc import Iterator
from fractions import Fraction
from importlib.util import find_spec

import verify
from benchmarks._generated_switches import generate, is_continuous, is_one_to_one
from benchmarks.harness import Ratio, against_brute_force

SAMPLES = 50


def judge(seed: int) -> tuple[str, str]:
    """The verdict on one map, and whether the brute force has it "confirmed", "unopposed" or "false".

    A refutation must be right for the reason that it gives: a jump, or a collision.
    """
    sample = generate(seed)
    answer = verify.check(sample.function(), "injective", sample.domain, input_shape=1 + sample.is_coupled)[0]
    if answer.verdict == "proved":
        agrees = is_continuous(sample) and is_one_to_one(sample)
    elif answer.verdict != "refuted":
        return answer.verdict, "unopposed"
    elif witness := answer.fields.get("witness"):
        x, y = (list(map(Fraction, witness[name])) for name in "xy")
        agrees = x != y and x[:-1] == y[:-1] and sample.value(x[-1]) == sample.value(y[-1])
    else:
        agrees = not (is_continuous if "jump-no-injection" in answer.fields["rules"] else is_one_to_one)(sample)
    return answer.verdict, "confirmed" if agrees else "false"


def measure() -> Iterator[Ratio]:
    if find_spec("torch") is None:
        yield Ratio(f"{SAMPLES} generated maps with switches", "not measured", 0, detail="torch is not installed")
        return
    yield from against_brute_force("maps with switches", judge, SAMPLES, must=0.85)
