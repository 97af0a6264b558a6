"""Judging again the inputs that a result recorded."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from verify.audit import findings
from verify.audit.aspects import ASPECTS, FUNCTION_ASPECTS, examine
from verify.audit.blaming import as_data, find_blame
from verify.audit.cache import Cache
from verify.audit.dtypes import DTYPES, Dtype
from verify.audit.functions.probing import MAX_ENTRIES
from verify.audit.judge import ORDERS
from verify.audit.operations import Operation
from verify.audit.plan import Plan
from verify.audit.samples import Sample
from verify.audit.target import Lost
from verify.audit.truth import Derivative
from verify.errors import InputError

MAX_ROWS = 64


def _sample(operation: Operation, dtype: Dtype, inputs: Any) -> Sample:
    arrays = tuple(np.array(inputs[argument.name], dtype=np.float64) for argument in operation.signature)
    for argument, array in zip(operation.signature, arrays, strict=True):
        if array.ndim != argument.kind.axes or not 0 < array.size <= MAX_ENTRIES or not np.isfinite(array).all():
            raise ValueError(f"{argument.name} is no {argument.kind.value}")
    return Sample(tuple(map(dtype.round, arrays)))


def _read(operation: Operation, dtype: Dtype, cell: Mapping[str, Any]) -> tuple[list[Sample], Derivative]:
    rows = [_sample(operation, dtype, inputs) for inputs in cell.get("batch", [cell["inputs"]])[:MAX_ROWS]]
    names = [argument.name for argument in operation.signature]
    moving = tuple(sorted({names.index(name) for name in cell.get("moving", [])}))
    order = ORDERS.get(cell["aspect"], int(bool(moving)))
    if cell["aspect"] not in ASPECTS + FUNCTION_ASPECTS or bool(order) != bool(moving):
        raise ValueError("its aspect is unknown, or does not fit its moving arguments")
    if len({tuple(array.shape for array in row.arguments) for row in rows}) != 1:
        raise ValueError("its rows differ in shape")
    return rows, Derivative(order, moving)


def judge_again(plan: Plan, cell: Mapping[str, Any]) -> dict[str, Any]:
    """A new record for the same cell. The plan has that cell's operation and dtype alone."""
    operation, dtype = plan.operation(plan.operations[0]), DTYPES[plan.dtypes[0]]
    try:
        rows, derivative = _read(operation, dtype, cell)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the finding {cell['id']} is malformed: {error}") from None
    record = {key: cell.get(key) for key in ("id", "op", "dtype", "aspect", "region")} | {"inputs": cell["inputs"]}
    if why := plan.aspects_of(operation.name).get(cell["aspect"], f"It no longer has the aspect {cell['aspect']}."):
        return record | {"verdict": "skipped", "fails": True, "reason": f"Nothing was judged. {why}"}
    judges = plan.judges(plan.connect(), operation.name, dtype.name, Cache())
    judge = judges.get(cell["aspect"], judges["value"])
    with np.errstate(all="ignore"):
        try:
            outcome = examine(judge, cell["aspect"], rows, derivative)
        except Lost as lost:
            return record | {"verdict": "error", "reason": f"The worker was lost: {lost}."}
        record |= {"verdict": outcome.verdict, "reason": findings.reason(judge, outcome)}
        if outcome.verdict == "skipped":
            return record | {"fails": True, "reason": f"Nothing was judged. {record['reason']}"}
        if outcome.verdict == "wrong" and (culprit := find_blame(judge, outcome)):
            record["blame"] = as_data(culprit)
        return record | findings.witness(judge, outcome) if outcome.rows else record
