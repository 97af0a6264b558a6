"""Questions that a designer would ask about the layers of real libraries, each with its true answer.

Each module here has a function `questions()`. To add a library or a kind of layer, add a module; it is found by itself.
The answers are model-labelled, each from the argument that is given with it.
"""

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import verify
from verify.results import Run


@dataclass(frozen=True)
class Question:
    """`make` builds the subject. `truth` is the verdict on the code as it is, and `because` is the argument for it.

    `ideal` is the verdict without the code's guards, where that is asked too. `options` go to `verify.check`.
    """

    name: str
    make: Callable[[], object]
    property: str
    domain: str | None
    truth: str
    because: str
    ideal: str | None = None
    options: Mapping[str, object] = field(default_factory=dict)

    def ask(self, **options: object) -> Run:
        import torch

        torch.manual_seed(0)
        run: Run = verify.check(self.make(), self.property, self.domain, **self.options, **options)
        return run

    def outcome(self, run: Run) -> str:
        """The word "right", "undecided" or "false"."""
        second = [result.verdict for result in run if result.id.endswith("-without-guards")]
        pairs = [(run[0].verdict, self.truth), *([(second[0] if second else None, self.ideal)] if self.ideal else [])]
        if any(verdict in ("proved", "refuted", "error") and verdict != truth for verdict, truth in pairs):
            return "false"
        return "right" if all(verdict == truth for verdict, truth in pairs) else "undecided"


def all_questions() -> Iterator[Question]:
    for module in pkgutil.iter_modules(__path__):
        yield from importlib.import_module(f"{__name__}.{module.name}").questions()
