import numpy as np
import pytest
from support.targets import cells, judge_of

import verify
from verify.audit.conventions import find_convention
from verify.audit.samples import Sampler
from verify.reference import hyperboloid, layer, poincare, spd


def convention(op, function, dtype="float64"):
    target = judge_of(op, function, dtype)
    with np.errstate(all="ignore"):
        return find_convention(target, target.trials(Sampler(target.operation, target.dtype, 0).easy()))


def time_last(x, v, c):
    return np.roll(hyperboloid.exp(np.roll(x, 1, -1), np.roll(v, 1, -1), c), -1, -1)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize(
    ("op", "function", "words"),
    [
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, 1 / c), "to be 1/c;"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, np.logaddexp(0, c)), "softplus(c)"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, c) / 2, "half our value"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, c) ** 2, "squared distance"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, c / c), "ignores c"),
        (
            "poincare.dist",
            lambda x, y, c: poincare.dist(x, y, 1 / c) / 2,
            "pass 1/c in the adapter, and it returns half",
        ),
        ("poincare.exp0", lambda v, c: poincare.exp0(v / 2, c), "moves by half our tangent"),
        ("poincare.exp", lambda v, x, c: poincare.exp(x, v, c), "x and v in the other order"),
        ("poincare.matvec", lambda x, w, c: poincare.matvec(w, x, c), "W and x in the other order"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, c) / 2.0001, "half our value"),
        ("spd.log", lambda y, x: spd.log(x, y), "x and y in the other order"),
        ("hyperboloid.exp", time_last, "time coordinate last"),
        ("layer.dense", lambda w, b, x: layer.dense(w.T, b, x), "(in, out)"),
    ],
)
def test_another_convention_is_named(op, function, words, dtype):
    assert words in convention(op, function, dtype)


@pytest.mark.parametrize("factor", [1, 1 + 1e-9, 1.01, 0.51, 3, -1])
def test_a_fault_is_no_convention(factor):
    assert convention("poincare.dist", lambda x, y, c: poincare.dist(x, y, c) * factor) is None


def test_it_is_said_once_in_place_of_a_wall_of_failures():
    run = verify.run_audit({"poincare.dist": lambda x, y, c: poincare.dist(x, y, c) / 2}, dtype="float64")
    assert cells(run, "convention") == {"value/typical"}
    assert {result.verdict for result in run} == {"convention", "skipped"}
