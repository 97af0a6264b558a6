"""Derivatives of the oracle, against closed forms, and on the manifolds."""

import numpy as np
import pytest
from support.targets import judge_of, sample

from verify.audit.dtypes import DTYPES, find_dtype
from verify.audit.truth import Derivative


def jets(op, derivative, *arguments):
    target, point = judge_of(op, lambda: None), sample(*arguments)
    curves = [curve for group in target.curves(point, derivative) for curve in group]
    return target.truth.jets(point, derivative, curves), curves


def test_the_gradient_of_exp_in_its_base_point():
    found, _ = jets("poincare.exp", Derivative(1, (0,)), [0.5], [0.25], 1)
    assert found[0, :, 0] == pytest.approx([0.707739160117738, 0.887298277752603], rel=1e-14)


def test_the_jacobian_of_log0_at_the_origin_is_the_identity():
    found, _ = jets("poincare.log0", Derivative(1, (0,)), [0, 0], 1)
    assert found[:, 1].tolist() == [[1, 0], [0, 1]]


def test_the_hessian_of_squared_distance_at_equal_points_is_twice_the_metric():
    found, curves = jets("poincare.dist", Derivative(2, (0, 1)), [0.5, 0.25], [0.5, 0.25], 1)
    apart = curves[0].velocity[0] - curves[0].velocity[1]
    assert found[0, 2, 0] == pytest.approx(2 * (2 / (1 - 0.3125)) ** 2 * (apart @ apart), rel=1e-14)


def test_curves_stay_on_the_hyperboloid_while_the_curvature_moves():
    start = sample([1.25, 1.0, 0.5], [0.8, 0.5, 1.0], 3.2)
    curve = judge_of("hyperboloid.exp", lambda: None).curves(start, Derivative(2, (0, 1, 2)))[0][1]
    t, form = 1e-4, np.array([-1, 1, 1])
    x, v, c = (
        a + t * e + t * t / 2 * b for a, e, b in zip(start.arguments, curve.velocity, curve.acceleration, strict=True)
    )
    assert c != 3.2
    assert abs(form * x @ x + 1 / c) < 1e-10
    assert abs(form * x @ v) < 1e-10


def test_rounding_matches_the_hardware_and_ties_go_to_even():
    values = np.random.default_rng(0).standard_normal(500) * 100
    assert (DTYPES["float16"].round(values) == values.astype(np.float16)).all()
    assert (DTYPES["float32"].round(values) == values.astype(np.float32)).all()
    assert DTYPES["bfloat16"].round([1 + 2**-8, 1 + 3 * 2**-8]).tolist() == [1, 1 + 2**-6]


@pytest.mark.parametrize("name", ["float32", " FLOAT32", "torch.float32", "fp32", np.float32, np.dtype("f4")])
def test_a_dtype_may_be_spelt_as_frameworks_do(name):
    assert find_dtype(name).name == "float32"
