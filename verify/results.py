"""Verdicts, what a check proposes, and what a run records."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

FORMAT = 1
KERNEL_VERDICTS = ("proved", "refuted")
VERDICTS = (*KERNEL_VERDICTS, "supported", "undecided", "skipped", "error")


@dataclass(frozen=True)
class Proposal:
    """What a check hands over. Only the kernel can turn its certificate into `proved` or `refuted`.

    `claim` is `statements.sentence(statement, *notes)`, or plain words for a question that has no statement. With a
    certificate, the result's claim is the sentence of its statement, and whatever else `claim` says follows as a note.
    `reason` is the argument, or what was sampled, or what to try next.
    `verdict` counts only where there is no certificate. `fields` become further keys of the result.
    """

    id: str
    claim: str
    reason: str
    certificate: Mapping[str, Any] | None = None
    verdict: str = "undecided"
    fields: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.verdict in KERNEL_VERDICTS:
            raise ValueError(f"only the kernel says {self.verdict}: propose a certificate")


@dataclass(frozen=True)
class Result:
    """One entry of `results.json`. `result["witness"]` reads any key of that entry."""

    id: str
    verdict: str
    claim: str = ""
    reason: str = ""
    fields: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, key: str) -> Any:
        return self.to_json()[key]

    @property
    def part(self) -> str:
        """What can be run on its own: for an audit's cell its operation and dtype, and otherwise its id."""
        return self.id.rsplit("/", 2)[0] if "aspect" in self.fields else self.id

    def to_json(self) -> dict[str, Any]:
        return {**self.fields, "id": self.id, "verdict": self.verdict, "claim": self.claim, "reason": self.reason}


@dataclass(frozen=True)
class Run:
    """The results of one command, with what is needed to repeat it. `folder` is None if nothing was written."""

    command: tuple[str, ...]
    seed: int
    versions: Mapping[str, str]
    results: tuple[Result, ...]
    fields: Mapping[str, Any] = field(default_factory=dict)
    folder: Path | None = None

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def __getitem__(self, index: int) -> Result:
        return self.results[index]
