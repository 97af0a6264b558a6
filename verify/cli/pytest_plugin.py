"""`pytest --audit TARGET`: one test for each cell of an audit.

Every pytest run in an environment with this package loads this file, so it imports the audit only when asked to.
"""

import os
import re
from collections.abc import Iterator
from typing import Any

import pytest

from verify.errors import InputError
from verify.names import printable

SETTINGS = {
    "python": "the interpreter that has the library",
    "ops": "globs of the operations to audit, separated by commas",
    "dtype": "the dtypes to audit, separated by commas",
    "aspects": "the aspects to audit, separated by commas",
    "inputs": "for package.module:name, the domain of one argument; repeat it, or write one on each line",
    "device": "cpu, cuda or cuda:N",
    "baseline": "an earlier audit's baseline.json; the faults in it are expected failures",
}
SEPARATORS = {"ops": ",", "dtype": ",", "aspects": ",", "inputs": "\n"}
# A test's id as pytest prints it, which from a subfolder starts by climbing to the root.
TEST_ID = re.compile(r"(?:\.\./)*audit:(?P<target>.+?)(?:::(?P<cell>.*))?")
# For each target, the cells wanted. An empty text stands for all.
WANTED = pytest.StashKey[dict[str, list[str]]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("audit", "numerical audit of layers (layerproof)")
    about = "a built-in adapter, an adapter file or package.module:name, to audit with one test for each cell"
    group.addoption("--audit", action="append", metavar="TARGET", help=about)
    parser.addini("audit", about, type="args")
    for name, meaning in SETTINGS.items():
        group.addoption(f"--audit-{name}", action="append", help=meaning)
        parser.addini(f"audit_{name}", meaning)


def _setting(config: pytest.Config, name: str) -> str | None:
    """From the command line, or else from the configuration file, where a path is relative to the root."""
    if given := config.getoption(f"audit_{name}"):
        return SEPARATORS[name].join(given) if name in SEPARATORS else str(given[-1])
    found = config.getini(f"audit_{name}")
    return (_rooted(config, found) if name in ("python", "baseline") else found) if found else None


def _rooted(config: pytest.Config, word: str) -> str:
    return str(config.rootpath / word) if (config.rootpath / word).is_file() else word


def _selects(wanted: str, id: str) -> bool:
    """A cell's id selects it, and so do its leading parts."""
    return f"{id}/".startswith(f"{wanted.rstrip('/')}/" if wanted else "")


def _name(config: pytest.Config, target: str) -> str:
    """A file goes by its path from the root, so that namesakes in two folders differ."""
    return "audit:" + (
        os.path.relpath(target, config.rootpath).replace(os.sep, "/") if os.path.isfile(target) else target
    )


class Audit(pytest.Collector):
    def __init__(self, *, target: str, cells: list[str], **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target = target
        self.cells = cells

    def collect(self) -> Iterator[pytest.Item]:
        from verify.runner.lazy_audit import LazyAudit

        try:
            self.audit = LazyAudit(self.target, **{name: _setting(self.config, name) for name in SETTINGS})
        except InputError as error:
            raise self.CollectError(printable(str(error))) from None
        ids = list(self.audit.ids())
        for wanted in self.cells:
            if not any(_selects(wanted, id) for id in ids):
                raise self.CollectError(printable(f"{self.name} has no cell {wanted}. One that it has is {ids[0]}"))
        return (Cell.from_parent(self, name=id) for id in ids if any(_selects(wanted, id) for wanted in self.cells))


class Cell(pytest.Item):
    def runtest(self) -> None:
        assert isinstance(self.parent, Audit)
        cell = self.parent.audit.cell(self.name)
        summary = printable(f"{cell['verdict']}: {cell['reason']}")
        if cell.get("baseline") == "mended":
            self.user_properties.append(("audit", "mended"))
        if cell.get("baseline") == "known":
            pytest.xfail(summary)
        if cell["verdict"] == "skipped" and "fails" not in cell:
            pytest.skip(summary)
        if "fails" in cell:
            from verify.report.audit_digest import cause_lines

            evidence = [f"{key}: {cell[key]}" for key in ("inputs", "got", "right") if key in cell]
            pytest.fail(
                printable("\n".join([summary, *evidence, *cause_lines(cell), "", cell.get("source", "")])),
                pytrace=False,
            )

    def reportinfo(self) -> tuple[Any, int, str]:
        return self.path, 0, f"audit of {self.name}"


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> None:
    """Take the ids of audits out of the arguments, where pytest would look for files of those names."""
    config = session.config
    wanted: dict[str, list[str]] = {}
    for word in list(config.args):
        if match := TEST_ID.fullmatch(word):
            wanted.setdefault(_rooted(config, match["target"]), []).append(match["cell"] or "")
            config.args.remove(word)
    targets = config.getoption("audit") or [_rooted(config, word) for word in config.getini("audit")]
    config.stash[WANTED] = wanted or {target: [""] for target in targets}


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: pytest.Collector) -> Any:
    outcome = yield
    if isinstance(collector, pytest.Session):
        wanted = collector.config.stash.get(WANTED, {})
        for name, target in {_name(collector.config, target): target for target in wanted}.items():
            audit = Audit.from_parent(collector, name=name, nodeid=name, target=target, cells=wanted[target])
            outcome.get_result().result.append(audit)


def pytest_terminal_summary(terminalreporter: Any) -> None:
    passed = terminalreporter.stats.get("passed", [])
    if mended := [report.nodeid for report in passed if ("audit", "mended") in report.user_properties]:
        terminalreporter.section("mended since the baseline")
        terminalreporter.write_line("\n".join(mended))
