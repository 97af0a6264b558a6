"""Which map of a model is meant: its input's shape, where `--from` and `--to` cut it, and which of its outputs."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from verify.errors import InputError

T = TypeVar("T")

START, STOP = "--from", "--to"
ALL = "all"


@dataclass(frozen=True)
class Request:
    """`names` has the name that each of the two flags gives, unless that is a number. `output` counts from 0."""

    shape: tuple[int, ...] | None = None
    names: Mapping[str, str] = field(default_factory=dict)
    output: int | str | None = None
    ends_early: bool = False  # whether --to is given, so that the model's own outputs do not matter
    domain_shape: tuple[int, ...] | None = None  # a hint, for a subject that does not fix its input's shape
    exact: bool = False  # whether what is computed from weights alone is to be exact, as an inverse needs

    def picked(self, outputs: Sequence[T], owner: str = "the model") -> list[T]:
        """Taken together, outputs may tell inputs apart which the one that is meant merges. So none is assumed."""
        if self.output is None and len(outputs) > 1:
            raise InputError(
                f"{owner} has {len(outputs)} outputs. Say which is meant with --output 0 (in Python, output=0), "
                f"or take them together with --output {ALL}"
            )
        if not isinstance(self.output, int):
            return list(outputs)
        if self.output >= len(outputs):
            raise InputError(f"there is no output {self.output}: {owner} has {len(outputs)}, counted from 0")
        return [outputs[self.output]]

    def note(self, count: int) -> str:
        """What the claim says of the choice among several outputs."""
        if self.output == ALL:
            return f"The {count} outputs are taken together."
        return f"Of the {count} outputs, the one judged is number {self.output}, counted from 0."


def is_inside(path: str, name: str) -> bool:
    """Whether a layer is the one so named, or lies in the module so named."""
    return path == name or re.match(rf"/?{re.escape(name.strip('/'))}[./]", path) is not None
