"""Imports point one way, and the trusted base stays small."""

import ast
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "verify"

BASICS = {"errors", "names", "results"}
SEARCH_TOOLS = BASICS | {"certificates", "figures", "guesses", "kernel", "maps", "oracle", "printing", "reference"}
SEARCH_TOOLS |= {"statements"}
OURS = {
    "errors": set(),
    "names": set(),
    "results": set(),
    "figures": set(),
    "guesses": set(),
    "oracle": set(),
    "reference": set(),
    "kernel": {"oracle"},
    "certificates": {"kernel"},
    "printing": {"kernel"},
    "statements": {"kernel", "names", "printing"},
    "tape": {"oracle"},
    "maps": BASICS | {"certificates", "kernel", "printing", "reference", "tape"},
    "checks": SEARCH_TOOLS | {"audit"},
    "audit": SEARCH_TOOLS | {"tape"},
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


def cycle(imported):
    """A cycle among the files and folders of any one folder, or None. `imported` maps modules to what they import."""
    needs = defaultdict(set)
    for module, names in imported.items():
        for name in names:
            source, target = module.split("."), name.split(".")
            shared = next((k for k, (a, b) in enumerate(zip(source, target, strict=False)) if a != b), 0)
            if shared:
                needs[".".join(source[: shared + 1])].add(".".join(target[: shared + 1]))
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        return error.args[1]
    return None


def test_imports_form_no_cycle():
    modules = {".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts): path for path in PACKAGE.rglob("*.py")}
    assert cycle({module: list(imports(path)) for module, path in modules.items()}) is None


@pytest.mark.parametrize(
    "imported",
    [
        {"verify.a.x": ["verify.a.y.Name"], "verify.a.y": ["verify.a.z"], "verify.a.z": ["verify.a.x.name"]},
        {"verify.a.x": ["verify.b.y"], "verify.b.z": ["verify.a.w"]},
    ],
    ids=["of files", "of folders"],
)
def test_a_cycle_is_noticed(imported):
    assert cycle(imported)
