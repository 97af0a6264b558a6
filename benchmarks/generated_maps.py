"""Verdicts on generated networks and formulas, against an independent brute force."""

from collections.abc import Iterator

from flint import fmpq

from benchmarks._brute_force import collides, is_injective
from benchmarks._generated import generate
from benchmarks.harness import Ratio, against_brute_force
from verify.certificates import submit
from verify.checks.injectivity import decide

SAMPLES = 2000


def judge(seed: int) -> tuple[str, str]:
    """The kernel's verdict on one map, and whether the brute force has it "confirmed", "unopposed" or "false"."""
    sample = generate(seed)
    proposal = decide(sample.graph(), sample.domain, seed)
    if proposal.certificate is None:
        return "undecided", "unopposed"
    verdict, truth = submit(proposal.certificate).verdict, is_injective(sample)
    if witness := proposal.fields.get("witness"):
        x, y = ([fmpq(entry) for entry in witness[name]] for name in "xy")
        if not collides(sample, x, y):
            return verdict, "false"
    return verdict, "unopposed" if truth is None else "confirmed" if truth == (verdict == "proved") else "false"


def measure() -> Iterator[Ratio]:
    yield from against_brute_force("networks and formulas", judge, SAMPLES, must=0.9)
