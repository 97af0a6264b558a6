"""What a benchmark reports, and how it is timed."""

import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    """How many times better `work` did than `baseline`. It has to reach `must` and is meant to reach `aim`.

    With `at_most`, the ratio is a cost and the two are ceilings. `detail` gives the figures behind the ratio.
    """

    work: str
    baseline: str
    ratio: float
    must: float | None = None
    aim: float | None = None
    detail: str = ""
    at_most: bool = False

    def meets(self, target: float | None) -> bool:
        return target is None or (self.ratio <= target if self.at_most else self.ratio >= target)


def against_brute_force(
    what: str, judge: Callable[[int], tuple[str, str]], samples: int, must: float
) -> Iterator[Ratio]:
    """How many generated maps are decided, and how many falsely. `judge` gives a verdict and an opinion of it."""
    verdicts, opinions = (Counter(column) for column in zip(*map(judge, range(samples)), strict=True))
    work, decided = f"{samples:,} generated {what}", verdicts["proved"] + verdicts["refuted"]
    detail = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    yield Ratio(f"{work}: decided", "all of them", decided / samples, must, detail=detail)
    detail = f"of {decided}, the brute force confirms {opinions['confirmed']} and contradicts {opinions['false']}"
    yield Ratio(f"{work}: false verdicts", "those decided", opinions["false"] / decided, 0, detail=detail, at_most=True)


def cpu_seconds(work: Callable[[], object], *, rounds: int = 3, at_least: float = 0.2) -> float:
    """This process's CPU time for one call: the best of `rounds`, each repeating it for `at_least` seconds."""

    def one_round() -> float:
        calls, start = 0, time.process_time()
        while True:
            work()
            calls += 1
            if (spent := time.process_time() - start) >= at_least:
                return spent / calls

    return min(one_round() for _ in range(rounds))


def peak_bytes(work: Callable[[], object]) -> int:
    """The most memory that one call holds at a time in Python objects and NumPy arrays."""
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
