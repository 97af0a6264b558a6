"""What `explain` returns. It prints as text in a terminal, and as the same lines with colour in a notebook."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from verify.names import printable
from verify.report.audit_digest import cause_lines, place

COLOURS = {"accurate": "#1a7f37", "wrong": "#d1242f", "undefined": "#d1242f"}


def _headline(account: Mapping[str, Any]) -> str:
    digits, verdict = account["digits"], str(account["verdict"])
    if not account["finite"] and verdict != "accurate":
        return "NaN or infinite" + ", though its exact value is finite" * (verdict == "wrong")
    if digits is None:
        return "not judged"
    right = f"{digits:.1f} digits are right" if digits else "no digit is right"
    if verdict == "ill-conditioned":
        return f"{right}; an ulp of the inputs moves it as much, so no line is at fault"
    return right + " in its worst entry" * (verdict == "wrong")


@dataclass(frozen=True, repr=False)
class Explanation:
    """`value` and `gradient` each have `verdict`, `digits` and `finite`, and where found `blame` and `repair`."""

    value: Mapping[str, Any]
    gradient: Mapping[str, Any]
    notes: Sequence[str]

    @property
    def blame(self) -> Mapping[str, Any] | None:
        """That of the value, or else that of the gradient."""
        return self.value.get("blame") or self.gradient.get("blame")

    def _sections(self) -> Iterator[tuple[str, str, list[str]]]:
        for title, account in (("Result", self.value), ("Gradient", self.gradient)):
            details = [*filter(None, [account["reason"]]), *cause_lines(account)]
            if account is self.gradient and "blame" in account and account["blame"] == self.value.get("blame"):
                details = [f"The same line is at fault, {place(account['blame'])}."]
            yield f"{title}: {_headline(account)}.", account["verdict"], details

    def __repr__(self) -> str:
        lines = ["\n  ".join([heading, *details]) for heading, _, details in self._sections()]
        return printable("\n".join([*lines, *self.notes]))

    def _repr_html_(self) -> str:
        parts = [
            f'<strong style="color:{COLOURS.get(verdict, "inherit")}">{escape(heading)}</strong>'
            + escape(printable("".join(f"\n  {line}" for line in details)))
            for heading, verdict, details in self._sections()
        ]
        return (
            '<pre style="white-space:pre-wrap">'
            + "\n".join([*parts, *(escape(printable(note)) for note in self.notes)])
            + "</pre>"
        )
