"""A linear readout after which a ReLU network of few inputs is strictly monotone, and cells that show it."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

from verify.checks.findings import Finding, attempt, checked, proved
from verify.kernel.core import Context
from verify.kernel.graph import LINEAR, Map
from verify.kernel.layers.linear import unfold
from verify.kernel.layers.ranges import Box
from verify.kernel.rules.networks.projection import LEAF, Cell, cell_cost, halves, levels, roots
from verify.maps.numeric import Floats, to_float

MAX_INPUTS = 3
MAX_ENTRIES = 2**20  # of the unfolded graph
STEPS = 20_000_000
MAX_DEPTH = 40
SAMPLES = 600
ROUNDS = 30
RIDGE = 0.5


def _floats(rows: Sequence[Sequence[fmpq]]) -> Floats:
    return np.array([[to_float(entry) for entry in row] for row in rows])


class Network:
    """The kernel's enclosures, imitated in floats. Points have the coordinates (t, tx)."""

    def __init__(self, graph: Map) -> None:
        context = Context(steps=STEPS)
        form = unfold(graph, context)
        found = levels(graph, form, context)
        self.cost, self.outputs = cell_cost(graph, found), _floats(form.outputs)
        self.layers = [(_floats(level.arguments.tolist()), *_floats(level.slopes).T) for level in found]

    def gradients(self, points: Floats) -> Floats:
        """At each point, those of (t, x) and of every unit, with respect to x."""
        rows = np.tile(np.eye(points.shape[1]), (len(points), 1, 1))
        rows[..., 0] = points
        for matrix, below, above in self.layers:
            arguments = matrix @ rows
            rows = np.hstack([rows, np.where(arguments[..., 0] > 0, above, below)[..., None] * arguments])
        return rows[..., 1:]

    def margin(self, cell: Cell, projected: Floats) -> float:
        """A lower bound on the least eigenvalue of the projected Jacobians' symmetric parts on the cell."""
        values, radius = _floats(cell).T
        middle, error, passed = np.eye(len(values)), np.zeros((len(values), len(values))), []
        for matrix, below, above in self.layers:
            value, centre, spread = matrix @ values, matrix @ middle, np.abs(matrix) @ error
            size, slope = np.abs(centre) + spread, np.where(value > 0, above, below)
            doubt = (np.abs(value) < 1.0001 * size @ radius) * np.abs(above - below) / 2
            mean = np.where(doubt > 0, (above + below) / 2, slope)
            values, middle = np.append(values, slope * value), np.vstack([middle, mean[:, None] * centre])
            error = np.vstack([error, np.abs(mean)[:, None] * spread + doubt[:, None] * size])
            passed.append((matrix, mean, doubt, size))
        total = np.zeros((len(projected), len(radius)))
        for matrix, mean, doubt, size in reversed(passed):
            projected, own = np.split(projected, [matrix.shape[1]], axis=1)
            total, projected = total + np.abs(own) * doubt @ size, projected + own * mean @ matrix
        jacobian, total = projected[:, 1:], total[:, 1:]
        return float(_least(jacobian) + 1.05 * _least(-total))


def _least(matrices: Floats) -> Floats:
    return np.asarray(np.linalg.eigvalsh(np.nan_to_num(matrices + matrices.swapaxes(-1, -2)))[..., 0] / 2)


def _projection(network: Network, cells: list[Cell]) -> Floats | None:
    """Least squares for RJ = I at random points, with ever more weight on those where it is far from positive."""
    sides = np.array(list(map(_floats, cells)))[np.arange(SAMPLES) % len(cells)]
    points = sides[..., 0] + sides[..., 1] * np.random.default_rng(0).uniform(-1, 1, sides.shape[:2])
    gradients = network.gradients(points)
    if not np.isfinite(gradients).all() or not np.isfinite(network.outputs).all():
        return None
    basis, triangle = np.linalg.qr(network.outputs)
    jacobians, weights, m = triangle @ gradients, np.ones(len(points)), gradients.shape[2]
    # A readout that leans on single units would need tiny cells.
    leaning = RIDGE * (triangle * np.mean(gradients**2, axis=0).sum(axis=1)) @ triangle.T
    for _ in range(ROUNDS):
        rows = (jacobians * np.sqrt(weights)[:, None, None]).swapaxes(1, 2).reshape(len(points) * m, -1)
        gram = rows.T @ rows + weights.sum() * leaning
        ridge = (1e-9 * gram.trace() / len(gram) + 1e-300) * np.eye(len(gram))
        projection = np.linalg.solve(gram + ridge, np.tensordot(weights, jacobians, 1)).T
        projection *= m / np.trace((projection @ jacobians).mean(axis=0))
        margins = _least(projection @ jacobians)
        if margins.min() > 0.4:
            break
        weights *= np.where(margins < 0.5, 1.5, 1)
    return np.asarray(projection @ basis.T) if margins.min() > 0.05 else None


def _cuts(network: Network, cells: list[Cell], projected: Floats) -> list[int] | None:
    waiting, cuts = [(cell, 0) for cell in cells], list[int]()
    while waiting:
        cell, depth = waiting.pop()
        if depth > MAX_DEPTH or len(cuts) * max(network.cost, 2000) // 2 > STEPS:
            return None
        cuts.append(LEAF if network.margin(cell, projected) > 1e-6 else max(range(len(cell)), key=lambda k: cell[k][1]))
        waiting += [] if cuts[-1] == LEAF else [(half, depth + 1) for half in halves(cell, cuts[-1])]
    return cuts


@attempt
def monotone_projection(graph: Map, box: Box) -> Finding | None:
    units = sum(layer.size for layer in graph.layers if layer.op not in LINEAR)
    if not units or graph.inputs > MAX_INPUTS or units * sum(graph.sizes) > MAX_ENTRIES:
        return None
    if len(graph.layers) == 1:  # a lone activation is monotone or not, which simpler rules decide
        return None
    network, cells = Network(graph), roots(box, graph.inputs)
    projection = _projection(network, cells)
    cuts = None if projection is None else _cuts(network, cells, projection @ network.outputs)
    reason = "A linear function of its outputs is a strictly monotone map of its inputs, in every linear piece."
    return (
        checked(graph, box, proved(reason, "monotone-projection", projection=projection, cuts=cuts)) if cuts else None
    )
