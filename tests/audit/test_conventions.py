import numpy as np
import pytest
from support.targets import cells, judge_of

import verify
from verify.audit.conventions import find_convention
from verify.audit.samples import Sampler
from verify.reference import (
    hyperboloid,
    layer,
    matrix,
    poincare,
    quaternion,
    se3,
    sim3,
    so3,
    spd,
    stereographic,
    stiefel,
)


def convention(op, function, dtype="float64"):
    target = judge_of(op, function, dtype)
    with np.errstate(all="ignore"):
        return find_convention(target, target.trials(Sampler(target.operation, target.dtype, 0).easy()))


def time_last(x, v, c):
    return np.roll(hyperboloid.exp(np.roll(x, 1, -1), np.roll(v, 1, -1), c), -1, -1)


def scalar_first(q):
    return np.roll(q, 1, -1)


def scalar_last(q):
    return np.roll(q, -1, -1)


def single(array):
    return array.astype("float32").astype("float64")


def euclidean_geodesic(x, v):
    """By an exponential of size 2p, which is not the form that the audit uses."""
    turn, columns = x.mT @ v, x.shape[-1]
    flow = matrix.expm(np.block([[turn, -v.mT @ v], [np.eye(columns, dtype=x.dtype) + 0 * turn, turn]]))
    return np.concatenate([x, v], axis=-1) @ flow[..., :columns] @ matrix.expm(-turn)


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
        ("quaternion.exp", lambda v: scalar_last(quaternion.exp(v)), "scalar last"),
        ("quaternion.log", lambda q: quaternion.log(scalar_first(q)), "scalar last"),
        (
            "quaternion.multiply",
            lambda p, q: scalar_last(quaternion.multiply(*map(scalar_first, (p, q)))),
            "scalar last",
        ),
        ("quaternion.from_matrix", lambda r: scalar_last(quaternion.from_matrix(r.mT)), "scalar last"),
        ("quaternion.to_matrix", lambda q: quaternion.to_matrix(q).mT, "transpose"),
        ("so3.exp", lambda v: so3.exp(v).mT, "transpose"),
        ("so3.log", lambda r: so3.log(r.mT), "transpose"),
        ("so3.dist", lambda r, s: so3.dist(r, s) * 2**0.5, "√2 times our value"),
        ("so3.dist", lambda r, s: np.degrees(so3.dist(r, s)), "degrees"),
        ("so3.exp", lambda v: so3.exp(np.radians(v)), "degrees"),
        ("so3.log", lambda r: np.degrees(so3.log(r)), "degrees"),
        ("quaternion.log", lambda q: quaternion.log(q) / 2, "half our value"),
        ("quaternion.exp", lambda v: quaternion.exp(2 * v), "twice our tangent"),
        ("se3.exp", lambda v: se3.exp(np.roll(v, 3, -1)), "rotation before"),
        ("se3.log", lambda m: np.roll(se3.log(m), 3, -1), "rotation before"),
        ("se3.exp", lambda v: se3.exp(np.roll(v, 3, -1)).mT, "transpose"),
        ("sim3.log", lambda m: sim3.log(m)[:, [3, 4, 5, 0, 1, 2, 6]], "rotation before"),
        ("stiefel.inner", lambda x, u, v: np.sum(u * v, axis=(1, 2)), "Euclidean metric"),
        ("stiefel.inner", lambda x, u, v: 2 * stiefel.inner(x, u, v), "twice our value"),
        ("stiefel.exp", euclidean_geodesic, "Euclidean metric"),
        ("stereographic.dist", lambda x, y, k: stereographic.dist(x, y, -k), "pass −k"),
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


@pytest.mark.parametrize(
    ("op", "function", "words"),
    [
        ("poincare.linear", lambda w, b, x, c: poincare.linear(w, poincare.exp0(b, c), x, c), "in the tangent space"),
        ("poincare.dist", lambda x, y, c: poincare.dist(x, y, single(c)), "rounds c to float32"),
        ("stereographic.exp", lambda x, v, k: stereographic.exp(x, v, single(k)), "rounds k to float32"),
        ("quaternion.slerp", lambda p, q, t: quaternion.slerp(p, q, single(t)), "rounds t to float32"),
        ("quaternion.rotate", lambda q, x: quaternion.rotate(scalar_first(q), x), "scalar last"),
    ],
)
def test_a_convention_is_no_finding(op, function, words):
    run = verify.run_audit({op: function}, dtype="float64")
    (said,) = (result for result in run if result.verdict != "skipped")
    assert said.verdict == "convention"
    assert words in said["convention"]


def test_single_precision_throughout_is_a_fault_and_no_rounded_setting():
    assert convention("poincare.dist", lambda x, y, c: poincare.dist(single(x), single(y), single(c))) is None


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("quaternion.exp", lambda v: np.roll(quaternion.exp(v), 2, -1)),
        ("so3.exp", lambda v: -so3.exp(v)),
        ("se3.exp", lambda v: se3.exp(v[:, ::-1])),
        ("stiefel.exp", lambda x, v: stiefel.project(x + v)),
    ],
)
def test_a_wrong_formula_is_no_convention(op, function):
    assert convention(op, function) is None
