"""The search for the rule `cell-pairs`. It decides any small piecewise-linear graph, one way or the other."""

from typing import Any

import numpy as np
import scipy
from flint import fmpq, fmpq_mat

from verify.certificates import Proof, proof
from verify.checks.injectivity.relu_cells import Stopped
from verify.kernel.intervals import ONE, ZERO
from verify.kernel.rules.networks.cell_pairs import Constraint, Doubled
from verify.maps.numeric import Floats, to_float

PROGRAMS = 25_000
TOLERANCE = 1e-10


class PairSearch:
    """Depth first, a unit at a time. `Stopped.point` is (x, x'), two inputs that seem to share their output."""

    def __init__(self, system: Doubled) -> None:
        self.system = system
        self.programs = PROGRAMS
        self.floats: dict[int, tuple[Constraint, Floats]] = {}

    def prove(self) -> Proof:
        return proof("cell-pairs", trees=[self.node(self.system.first_gap(k), 0) for k in range(len(self.system.gaps))])

    def unit_row(self, constraint: Constraint) -> Floats:
        if id(constraint) not in self.floats:
            row = np.nan_to_num([to_float(entry) for entry in constraint.row])
            self.floats[id(constraint)] = constraint, row / (np.abs(row).max() or 1)
        return self.floats[id(constraint)][1]

    def node(self, constraints: list[Constraint], unit: int) -> Any:
        self.programs -= 1
        if self.programs < 0:
            raise Stopped
        # Motzkin's alternative, on the solutions of the equations: multipliers that cancel every variable, or else a
        # residual that meets the inequalities.
        bounds = [k for k, item in enumerate(constraints) if item.relation != "="]
        free = scipy.linalg.null_space(
            [self.unit_row(item) for item in constraints if item.relation == "="], rcond=1e-13
        )
        rows = np.array([self.unit_row(constraints[k]) for k in bounds]) @ free
        columns = np.vstack([rows.T, [constraints[k].relation == ">" for k in bounds]])
        try:
            multipliers, residual = scipy.optimize.nnls(
                np.where(abs(columns) < 1e-14, 0, columns), np.eye(len(columns))[-1]
            )
        except RuntimeError:
            raise Stopped from None
        if residual < TOLERANCE:
            support = {k for k, size in zip(bounds, multipliers, strict=True) if size > 1e-13}
            if (leaf := _exact_multipliers(constraints, support)) is not None:
                return leaf
        if unit == len(self.system.cases):
            one, *rest = free @ (multipliers @ rows)
            inputs, half = len(self.system.gaps), len(rest) // 2
            raise Stopped(np.array(rest[:inputs] + rest[half : half + inputs]) / one if one > 0 else None)
        return {"unit": unit, "cases": [self.node(constraints + case, unit + 1) for case in self.system.cases[unit]]}


def _exact_multipliers(constraints: list[Constraint], support: set[int]) -> list[tuple[int, fmpq]] | None:
    """Exact multipliers on the inequalities of the support and on every equation, if their signs come out right."""
    equations = [k for k, item in enumerate(constraints) if item.relation == "="]
    used = equations + sorted(support - set(equations))
    columns = [[*constraints[k].row, fmpq(constraints[k].relation == ">")] for k in used]
    columns.append([ZERO] * (len(columns[0]) - 1) + [ONE])
    reduced, rank = fmpq_mat(columns).transpose().rref()
    found, column = [], 0
    for row in range(rank):
        while reduced[row, column] == 0:
            column += 1
        factor = reduced[row, len(used)]
        if column == len(used) or (column >= len(equations) and factor < 0):
            return None
        found += [(used[column], factor)] if factor != 0 else []
    return found
