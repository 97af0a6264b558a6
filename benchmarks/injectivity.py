"""ReLU layers against SciPy's MILP, Z3 and Marabou, and full rank against FLINT. Our times include the kernel."""

import time
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from flint import fmpq_mat, fmpz_mat
from scipy.optimize import Bounds, LinearConstraint, milp

from benchmarks._solvers import SOLVERS, Weights
from benchmarks.harness import Ratio, cpu_seconds
from verify.checks.injectivity import decide
from verify.maps.domain import read_domain
from verify.maps.graph import Graph, activation, affine
from verify.runner.settling import search_and_settle

MARGIN = 1e-3
once = partial(cpu_seconds, rounds=1, at_least=0)


def gaussian(rows: int, columns: int, seed: int = 0) -> Weights:
    return np.random.default_rng(seed).standard_normal((rows, columns), dtype=np.float32)


def settle(verdict: str, weight: Weights, bias: Weights | None = None, relu: bool = True) -> None:
    """From the weights to the verdict: the search, the certificate, and the kernel as `recheck` runs it."""
    graph = Graph.chain(weight.shape[1], [affine(weight, bias), *[activation(("relu", "x1"))] * relu])
    domain = read_domain(None, graph.inputs)
    (settled,) = search_and_settle(lambda seed: [decide(graph, domain, seed)], 0)
    if settled.result.verdict != verdict:
        raise RuntimeError(f"the layer was not {verdict}")


def by_milp(weight: Weights) -> None:
    """No point of the cube has fewer than n rows above -MARGIN. This counts rows, so it proves less than we do."""
    rows, columns = weight.shape
    switches = np.diag(np.abs(weight).sum(axis=1) + MARGIN)
    is_switch = np.arange(columns + rows) >= columns
    constraints = [
        LinearConstraint(np.hstack([weight, -switches]), ub=-MARGIN),
        LinearConstraint(is_switch * 1.0, ub=columns - 1),
    ]
    found = milp(
        np.zeros(columns + rows), constraints=constraints, integrality=is_switch, bounds=Bounds(is_switch - 1.0, 1)
    )
    if found.status != 2:
        raise RuntimeError("the MILP did not find the layer injective")


def relu_layers() -> Iterator[Ratio]:
    weights = [gaussian(56, 7, seed) for seed in range(3)]
    ours = sum(cpu_seconds(partial(settle, "proved", weight), rounds=2) for weight in weights)
    theirs = sum(once(partial(by_milp, weight)) for weight in weights)
    detail = f"{ours / 3:.3f} s against {theirs / 3:.2f} s, mean of 3 layers"
    yield Ratio("ReLU layer proved injective, 7 → 56", "SciPy MILP", theirs / ours, 40, 100, detail)
    seconds = once(partial(settle, "proved", gaussian(88, 11)))
    yield Ratio("ReLU layer proved injective, 11 → 88", "10 s", seconds / 10, None, 1, f"{seconds:.1f} s", True)
    seconds = once(partial(settle, "refuted", gaussian(3072, 768), gaussian(1, 3072, 1)[0]))
    yield Ratio(
        "ReLU layer refuted by an exact pair, 768 → 3072", "10 s", seconds / 10, 1, None, f"{seconds:.1f} s", True
    )


def solvers() -> Iterator[Ratio]:
    """Those that are installed."""
    weight = gaussian(40, 4)
    ours = cpu_seconds(partial(settle, "proved", weight))
    for name, (module, solve) in SOLVERS.items():
        if find_spec(module):
            start = time.process_time()
            is_proved = solve(weight)
            theirs = time.process_time() - start
            detail = f"{ours:.3f} s against {theirs:.1f} s" + ("" if is_proved else ", when it gave up")
            yield Ratio("ReLU layer proved injective, 4 → 40", name, theirs / ours, detail=detail)


def full_rank() -> Iterator[Ratio]:
    weight = np.random.default_rng(0).standard_normal((2048, 2048))

    def by_flint() -> None:
        # Scaled to integers, which spares FLINT the rationals and is exact for these weights.
        if fmpq_mat(fmpz_mat(2048, 2048, list(map(int, np.ldexp(weight, 90).ravel().tolist())))).rank() != 2048:
            raise RuntimeError("FLINT did not find full rank")

    ours, theirs = cpu_seconds(partial(settle, "proved", weight, relu=False)), once(by_flint)
    detail = f"{ours:.2f} s against {theirs:.1f} s"
    yield Ratio("Full rank at 2048², certified and rechecked", "`fmpq_mat.rank`", theirs / ours, 10, 15, detail)


def measure() -> Iterator[Ratio]:
    yield from relu_layers()
    yield from solvers()
    yield from full_rank()
