"""What the rewritten kernel calls at each place that has a mutant.

While no mutant is active, each probe behaves as the original code does and notes the mutants that would have behaved
differently. A test that notes no difference cannot kill the mutant, so it need not be run against it.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
}

active: int | None = None
noticed: set[int] = set()


def condition(mutant: int, value: Any) -> Any:
    """The mutant takes the condition for true."""
    if value is not True:
        noticed.add(mutant)
    return True if mutant == active else value


def chain(links: Sequence[tuple[str, int | None, int | None]], *operands: Any) -> bool:
    """a < b < ...; each link has a mutant that drops it, and one that lets its sides be equal, or None for either."""
    for (name, dropped, loosened), left, right in zip(links, operands, operands[1:], strict=False):
        holds = bool(COMPARISONS[name](left, right))
        if not holds and loosened is not None and COMPARISONS[name + "E"](left, right):
            holds = condition(loosened, holds)
        if not (holds if dropped is None else condition(dropped, holds)):
            return False
    return True


def is_kept(mutant: int) -> bool:
    """The mutant skips a call that is made only because it may reject."""
    return mutant != active


@contextmanager
def watching(mutant: int) -> Iterator[None]:
    """Skipping such a call makes a difference if it raises."""
    try:
        yield
    except Exception:
        noticed.add(mutant)
        raise


def either(mutant: int, original: Callable[[], Any], changed: Callable[[], Any]) -> Any:
    """The mutant computes something else."""
    if mutant == active:
        return changed()
    value = original()
    if active is None and mutant not in noticed:
        try:
            same = bool(changed() == value)
        except Exception:
            same = False
        if not same:
            noticed.add(mutant)
    return value
