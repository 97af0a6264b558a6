"""How many questions about real libraries' layers are decided, and at what cost. It needs those libraries."""

import resource
import time
from collections import defaultdict
from collections.abc import Iterator

from benchmarks._questions import all_questions
from benchmarks.harness import Ratio
from verify.errors import InputError

SECONDS, BYTES = 60, 2 * 2**30


def measure() -> Iterator[Ratio]:
    try:
        questions = list(all_questions())
    except ModuleNotFoundError as error:
        yield Ratio("Questions about libraries' layers", "not measured", 0, detail=f"{error.name} is not installed")
        return
    names, slowest = defaultdict[str, list[str]](list), (0.0, "")
    for question in questions:
        start = time.process_time()
        try:
            outcome = question.outcome(question.ask())
        except InputError:
            outcome = "undecided"
        names[outcome].append(question.name)
        slowest = max(slowest, (time.process_time() - start, question.name))
    work, count = f"{len(questions)} questions about libraries' layers", len(questions)
    detail = f"undecided: {'; '.join(names['undecided']) or 'none'}"
    yield Ratio(f"{work}: decided rightly", "all of them", len(names["right"]) / count, must=0.85, detail=detail)
    detail = "; ".join(names["false"])
    yield Ratio(f"{work}: false verdicts", "all of them", len(names["false"]) / count, 0, detail=detail, at_most=True)
    yield Ratio(f"{work}: the slowest", f"{SECONDS} s", slowest[0] / SECONDS, 1, detail=slowest[1], at_most=True)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    yield Ratio(f"{work}: peak memory of the process", "2 GiB", peak / BYTES, 1, at_most=True)
