"""`rank`: the probability that a stack of random layers has a matrix without full column rank."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import pairwise
from typing import Any

from verify.checks.rank import counting, effort
from verify.checks.rank.answers import Stack, consequence, is_informative, is_settled
from verify.checks.rank.curve import singularity_figures
from verify.checks.rank.sampling import Tally, tally
from verify.checks.rank.width import layer_width, read_level, stack_width
from verify.errors import InputError
from verify.maps.law import Law, read_law, read_widths
from verify.printing import show_number
from verify.results import Run
from verify.runner.files import files_among
from verify.runner.session import Session, Task


def _default_samples(law: Law, widths: Sequence[int], counted: Sequence[int]) -> int | None:
    """None if the kernel settles every layer, or if the stack is too large to sample and proved bounds have to do."""
    if all(is_settled(counting.loss(law, shape, counted)) for shape in set(pairwise(widths))):
        return None
    obstacle = effort.obstacle(widths, None)
    if obstacle and not is_informative(counting.loss(law, widths, counted)):
        raise InputError(obstacle)
    return None if obstacle else effort.default_samples(widths)


def _sample(session: Session, law: Law, widths: Sequence[int], samples: int) -> Tally:
    sizes = effort.shards(widths, samples)
    tasks = [Task(f"rank/shard/{k}", partial(tally, law, widths, size)) for k, size in enumerate(sizes)]
    return Tally.merged(session.map(tasks))


def rank(
    law: Any,
    widths: str | Iterable[int],
    samples: int | str | None = None,
    *,
    risk: float | Fraction | str | None = None,
    **options: Any,
) -> Run:
    """The probability that some layer loses rank, then each layer's, the chance of injectivity, and safer widths.

    `law` is a name, a mapping from values to probabilities, a list of equally likely values, or a file. `widths` has
    the input's width first. `samples` forces Monte Carlo with that many stacks. `risk` is the level for the widths,
    by default 0.01; if it is given, the report opens with them.
    """
    reads = files_among(law)
    law, widths, level = read_law(law), read_widths(widths), read_level("0.01" if risk is None else risk)
    forced = None if samples is None else effort.read_samples(samples)
    if forced and (obstacle := effort.obstacle(widths, forced)):
        raise InputError(obstacle)
    counted = counting.countable(law, widths)
    draws = forced or _default_samples(law, widths, counted)
    command = ["rank", "--law", law.spelling(), "--widths", ",".join(map(str, widths))]
    command += [] if risk is None else ["--risk", show_number(level)]
    command += ["--samples", str(forced)] if forced else []
    with Session(command, reads=reads, **options) as session:
        stack = Stack(law, widths, counted, _sample(session, law, widths, draws) if draws else None, bool(forced))
        (curve,) = session.map([Task("rank/curve", partial(singularity_figures, law, counted))])
        whole = stack.whole()
        whole = replace(whole, fields={**whole.fields, **curve, "steps": [consequence(widths)]})
        advice = layer_width(law, widths[0], level)
        results = session.settle([whole, *stack.layers(), stack.injectivity(), *stack.bounds(), advice])
        # One layer's least width, where it is known, is the stack's too.
        if len(law.atoms) > 1 and (len(widths) > 2 or not counting.countable(law, widths[:1] * 2)):
            search = partial(stack_width, law, widths[0], len(widths) - 1, level)
            results += session.decide([Task("rank/width/stack", search)])
        return session.finish(results)
