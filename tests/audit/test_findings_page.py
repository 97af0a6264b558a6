"""docs/findings.md agrees with the committed baselines, and with itself."""

import json
import re
from pathlib import Path

import pytest

from verify.audit.baseline import from_data
from verify.audit.target import built_in

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
WITHOUT_FAULTS = ("reference", "normflows")


def baseline(library):
    return json.loads((ROOT / "reports" / "baselines" / f"{library}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("library", sorted(set(built_in()) - set(WITHOUT_FAULTS)))
def test_each_cause_names_a_faulty_cell_and_is_counted(library):
    section = PAGE.split(f"\n## {library}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| .*? \| (fault|design|upstream) \| .* \| `(\S+/\S+)` \| .* \|$", section, re.MULTILINE)
    verdicts = from_data(baseline(library)).verdicts
    assert rows
    assert [cell for _, cell in rows if verdicts.get(cell) not in ("wrong", "clamped", "error")] == []
    version = baseline(library)["versions"]["torch" if library.startswith("torch") else library].partition("+")[0]
    counts = " | ".join(str([kind for kind, _ in rows].count(each)) for each in ("fault", "design", "upstream"))
    assert f"| [{library}](#{library}) | {version} | {counts} |" in PAGE


@pytest.mark.parametrize("library", WITHOUT_FAULTS)
def test_the_others_have_no_known_fault(library):
    assert baseline(library)["cells"].keys() <= {"marginal"}
