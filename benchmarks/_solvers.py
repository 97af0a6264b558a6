"""Injectivity of x -> relu(Wx) as a question for general solvers: two copies of the layer, with equal outputs.

Each function says whether the solver proved, within its time, that the two inputs are equal.
"""

from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Weights: TypeAlias = NDArray[np.floating[Any]]

SECONDS = 30
GAP = 1e-3


def by_z3(weight: Weights) -> bool:
    """Over the rationals, on all of R^n."""
    import z3

    def unit(row: list[float], point: list[Any]) -> Any:
        total = z3.Sum([z3.RealVal(Fraction(entry)) * x for entry, x in zip(row, point, strict=True)])
        return z3.If(total > 0, total, 0)

    x, y = (z3.RealVector(name, weight.shape[1]) for name in "xy")
    solver = z3.SolverFor("QF_LRA")
    solver.set(timeout=1000 * SECONDS)
    solver.add(z3.Or([a != b for a, b in zip(x, y, strict=True)]))
    solver.add([unit(row, x) == unit(row, y) for row in weight.tolist()])
    return _is_proof(str(solver.check()))


def by_marabou(weight: Weights) -> bool:
    """In floats, on the cube, for inputs that are `GAP` apart in some coordinate. So it proves less than we do."""
    from maraboupy import Marabou, MarabouNetwork

    rows, columns = weight.shape
    for coordinate in range(columns):
        twins = MarabouNetwork.MarabouNetwork()
        x, y = ([twins.getNewVariable() for _ in range(columns)] for _ in range(2))
        outputs = [twins.getNewVariable() for _ in range(rows)]
        twins.inputVars, twins.outputVars = [np.array(x + y)], [np.array(outputs)]
        for variable in x + y:
            twins.setLowerBound(variable, -1)
            twins.setUpperBound(variable, 1)
        for row, shared in zip(weight.tolist(), outputs, strict=True):
            for point in (x, y):
                argument, output = twins.getNewVariable(), twins.getNewVariable()
                twins.addEquality([*point, argument], [*row, -1], 0)
                twins.addRelu(argument, output)
                twins.addEquality([output, shared], [1, -1], 0)
        twins.addInequality([y[coordinate], x[coordinate]], [1, -1], -GAP)
        options = Marabou.createOptions(verbosity=0, timeoutInSeconds=SECONDS)
        if not _is_proof(twins.solve(verbose=False, options=options)[0]):
            return False
    return True


def _is_proof(answer: str) -> bool:
    if answer == "sat":
        raise RuntimeError("the solver found a collision in an injective layer")
    return answer == "unsat"


# Each peer's module, and its encoding.
SOLVERS = {"Z3": ("z3", by_z3), "Marabou": ("maraboupy", by_marabou)}
