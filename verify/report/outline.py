"""The cases of `all`, grouped by the source and the statement that they test."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from verify.names import counted, numerical_order
from verify.report.words import is_surprise, label, tally
from verify.results import KERNEL_VERDICTS, Result

FORMS = {
    "printed": "as printed",
    "repaired": "repaired",
    "instance": "instance",
    "violation": "assumption violated",
    "claim": "claim",
}


@dataclass(frozen=True)
class Statement:
    """`text` states it, and `repair` its corrected form. Both come from its source's `statements.md`."""

    key: str
    name: str
    results: list[Result]
    text: str = ""
    repair: str = ""

    @property
    def gist(self) -> str:
        return self.text or str(self.results[0]["statement"] or self.results[0]["title"])

    def having(self, form: str, *labels: str) -> list[Result]:
        return [result for result in self.results if result["form"] == form and label(result) in labels]

    @property
    def counterexamples(self) -> list[Result]:
        return self.having("printed", "refuted")

    @property
    def objections(self) -> list[Result]:
        """Arguments against the printed form that no computation can witness."""
        return self.having("printed", "explained")

    @property
    def repairs(self) -> list[Result]:
        checked = self.having("repaired", *KERNEL_VERDICTS, "supported")
        return [result for result in checked if not is_surprise(result)]

    @property
    def standing(self) -> tuple[str, str]:
        """The verdict whose colour it takes, and a few words. Instances never amount to a proof of the theorem."""
        if any(map(is_surprise, self.results)):
            return "error", "Unexpected verdict"
        if self.counterexamples:
            return "refuted", "False as printed"
        if all(result["form"] == "claim" for result in self.results):
            first, *others = tally(self.results)
            return ("skipped", "Mixed verdicts") if others else (first, first.capitalize())
        if all(label(result) == "explained" for result in self.results):
            return "explained", "Argued in words"
        if self.objections:
            return "explained", "Objection, in words"
        decided = [result for result in self.results if result.verdict in KERNEL_VERDICTS]
        if any(result["form"] != "violation" for result in decided):
            if self.having("violation", *KERNEL_VERDICTS) and self.name.lower().startswith("assumption"):
                return "proved", "Examples both ways"
            if all(result["form"] != "instance" for result in decided) and self.repairs:
                return "proved", "Checked as repaired"
            return "proved", f"Checked on {counted(sum(r['form'] != 'violation' for r in decided), 'instance')}"
        if any(result.verdict == "supported" for result in self.results):
            return "supported", "Supported by sampling"
        return ("undecided", "Only violations checked") if decided else ("undecided", "Undecided")


@dataclass(frozen=True)
class Source:
    key: str
    name: str
    statements: list[Statement]
    text: str = ""


def _split_source(result: Result) -> tuple[str, str]:
    """ "Author (2020), Theorem 3" as the work and the statement."""
    source = result["source"]
    match = re.fullmatch(r"(.*?\d{4}\)), (.*)", source) or re.fullmatch("(.*), (.*)", source)
    return (match[1], match[2][:1].upper() + match[2][1:]) if match else (source, "")


def _commonest(names: Iterable[str], default: str) -> str:
    counts = Counter(filter(None, names))
    return min(counts, key=lambda name: (-counts[name], len(name)), default=default)


def _reading_order(result: Result) -> tuple[int, bool]:
    return list(FORMS).index(result["form"]), result.verdict not in KERNEL_VERDICTS


def _statement(path: str, results: list[Result], words: Mapping[str, str]) -> Statement:
    name = words.get("name") or _commonest((_split_source(result)[1] for result in results), path.rpartition("/")[2])
    return Statement(path, name, sorted(results, key=_reading_order), words.get("text", ""), words.get("repair", ""))


def outline(results: Iterable[Result], wording: Mapping[str, Mapping[str, str]] | None = None) -> list[Source]:
    """An id's first folder is its source and its second its statement. Within one, the printed form comes first."""
    grouped: dict[str, dict[str, list[Result]]] = {}
    for result in sorted(results, key=lambda result: numerical_order(result.id)):
        parts = result.id.split("/")
        # A case that lies in no statement's folder goes with those that name the same statement.
        named = not parts[2:] and _split_source(result)[1]
        statement = "/".join([*parts[:-1], named] if named else parts[:2])
        grouped.setdefault(parts[0] if parts[1:] else "", {}).setdefault(statement, []).append(result)
    sources, wording = [], wording or {}
    for key, groups in grouped.items():
        statements = [_statement(path, group, wording.get(path, {})) for path, group in groups.items()]
        works = {_split_source(result)[0] for group in groups.values() for result in group}
        words = wording.get(key, {})
        name = words.get("name") or (works.pop() if len(works) == 1 and "" not in works else key or "Cases")
        sources.append(Source(key, name, statements, words.get("text", "")))
    return sorted(
        sources,
        key=lambda source: (not any(each.counterexamples for each in source.statements), -len(source.statements)),
    )
