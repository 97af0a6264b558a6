"""An audit for a test runner: all ids at once, and each operation audited when one of its cells is first wanted."""

from collections.abc import Iterator
from typing import Any

from verify.audit.baseline import all_marked
from verify.audit.plan import cell_id, make_plan
from verify.audit.target import find_target
from verify.runner.commands.audit import read_baseline, tasks


class LazyAudit:
    """Its cells are those of the command at seed 0, so the two share baselines."""

    def __init__(
        self,
        target: str,
        python: str | None,
        ops: str | None,
        dtype: str | None,
        device: str | None,
        baseline: str | None,
        aspects: str | None = None,
        inputs: str | None = None,
    ) -> None:
        self.baseline = read_baseline(baseline) if baseline else None
        entry = {"inputs": inputs.splitlines()} if inputs else None
        self.plan = make_plan(find_target(target, python, device or "cpu", entry=entry), ops, dtype, aspects)
        self.tasks = tasks(self.plan)
        self.found: dict[tuple[str, str], dict[str, dict[str, Any]]] = {}

    def ids(self) -> Iterator[str]:
        for op, dtype in self.tasks:
            yield from (cell_id(op, dtype, *cell) for cell in self.plan.cells(op, dtype))

    def _operation(self, op: str, dtype: str) -> dict[str, dict[str, Any]]:
        if (op, dtype) not in self.found:
            task = self.tasks[op, dtype]
            self.found[op, dtype] = {
                cell["id"]: cell for cell in all_marked(task.work(task.seed(0))["cells"], self.baseline)
            }
        return self.found[op, dtype]

    def cell(self, id: str) -> dict[str, Any]:
        """The first cell fails if nothing at all can be judged."""
        op, dtype, _, _ = id.split("/")
        cell = self._operation(op, dtype)[id]
        every_cell = (each for pair in self.tasks for each in self._operation(*pair).values())
        if id == next(self.ids()) and all(each["verdict"] == "skipped" for each in every_cell):
            return cell | {"fails": True, "reason": f"Nothing was judged. {cell['reason']}"}
        return cell
