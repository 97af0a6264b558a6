"""Imports point one way, and the trusted base stays small."""

import ast
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "verify"

BASICS = {"errors", "names", "results"}
SEARCH_TOOLS = BASICS | {"certificates", "figures", "kernel", "maps", "oracle", "printing", "reference", "statements"}
OURS = {
    "errors": set(),
    "names": set(),
    "results": set(),
    "figures": set(),
    "oracle": set(),
    "reference": set(),
    "kernel": {"oracle"},
    "certificates": {"kernel"},
    "printing": {"kernel"},
    "statements": {"kernel", "names", "printing"},
    "maps": BASICS | {"certificates", "kernel", "printing", "reference"},
    "checks": SEARCH_TOOLS,
    "audit": SEARCH_TOOLS,
    "experiments": SEARCH_TOOLS | {"checks"},
    "report": BASICS,
    "runner": SEARCH_TOOLS | {"__version__", "audit", "checks", "experiments", "report"},
    "cli": BASICS | {"__version__", "report", "runner"},
    "__init__": BASICS | {"runner"},
    "__main__": {"cli"},
}
# Where a part is listed, it may use the standard library and these alone.
LIBRARIES = {"kernel": {"flint"}, "oracle": {"flint"}, "reference": {"numpy"}}


def imports(path):
    """Every dotted name that a file imports, wherever in it the statement stands."""
    package = path.relative_to(PACKAGE.parent).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            yield from (".".join(filter(None, [*start, node.module, alias.name])) for alias in node.names)


def forbidden(path, names):
    place = path.relative_to(PACKAGE).with_suffix("").parts
    part = place[0]
    for name in names:
        library, _, rest = name.partition(".")
        if library == "verify":
            allowed = rest.partition(".")[0] in OURS[part] | {part}
        else:
            floating = {"numpy"} if place[:3] == ("kernel", "rules", "floating") else set()
            allowed = part not in LIBRARIES or library in LIBRARIES[part] | floating | sys.stdlib_module_names
        if not allowed:
            yield f"{'/'.join(place)} imports {name}"


def test_imports_point_one_way():
    assert [fault for path in sorted(PACKAGE.rglob("*.py")) for fault in forbidden(path, imports(path))] == []


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("kernel/core.py", "numpy"),
        ("kernel/rules/floating/rank.py", "scipy.linalg"),
        ("kernel/core.py", "verify.checks.scalar"),
        ("oracle/ball.py", "verify.reference"),
        ("reference/ball.py", "scipy"),
        ("report/page.py", "verify.kernel"),
        ("checks/rank.py", "verify.runner.session"),
    ],
)
def test_a_wrong_import_is_noticed(file, name):
    assert list(forbidden(PACKAGE / file, [name]))
