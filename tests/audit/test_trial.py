"""The judge accuses nobody falsely."""

import numpy as np
import pytest
from support.targets import backward_stable, cells, exact, judge_of, sample

import verify.reference.poincare
from verify.audit.dtypes import DTYPES
from verify.audit.operations import OPERATIONS
from verify.audit.samples import Sampler


def verdict(op, got, *arguments, dtype="float32"):
    target = judge_of(op, lambda *_: np.array([got], dtype=dtype), dtype)
    return target.worst("value", target.trials([sample(*arguments)])).verdict


@pytest.mark.parametrize("op", [op for op in OPERATIONS if not op.startswith(("spd_", "layer."))] + ["layer.residual"])
def test_a_backward_stable_implementation_is_never_wrong(op):
    """One sample from each region, in a dtype that changes with the operation."""
    dtype = ("float64", "float32", "float16")[list(OPERATIONS).index(op) % 3]
    sampler = Sampler(OPERATIONS[op], DTYPES[dtype], 1)
    samples = [sampler.build(sampler.draws(region)[0][0]) for region in sampler.regions]
    target = judge_of(op, backward_stable(op), dtype)
    trials = target.trials(samples)
    assert len(trials) >= len(samples) / 2
    assert {target.decide(trial).verdict for trial in trials} <= {"accurate", "ill-conditioned", "marginal"}


@pytest.mark.parametrize(
    ("op", "dtype"), [("poincare.exp0", "float32"), ("so3.log", "float64"), ("layer.mish", "float16")]
)
def test_a_correctly_rounded_implementation_is_accurate_in_every_region(op, dtype):
    run = verify.run_audit({op: exact(op)}, dtype=dtype)
    assert {result.verdict for result in run} <= {"accurate", "ill-conditioned", "skipped"}
    assert max(result.fields.get("ratio", 0) for result in run) <= 1


@pytest.mark.parametrize(
    ("op", "got", "arguments"),
    [
        ("poincare.exp", [-0.9902806282043457, 0], ([0.999755859375, 0], [-0.00390625, 0], 1)),
        (
            "hyperboloid.exp",
            [1.0307763814926147, 0.25, 0],
            ([2048.000244140625, 2048, 0], [-16384, -16384.001953125, 0], 1),
        ),
        (
            "poincare.transport",
            [0.9788578152656555, 0.5597932934761047],
            ([0.597000002861023, 0.7960000038146973], [0.5971999764442444, 0.795799970626831], [1, 0.5], 1),
        ),
    ],
)
def test_a_large_error_that_the_conditioning_explains_is_not_wrong(op, got, arguments):
    assert verdict(op, got, *arguments) in ("accurate", "ill-conditioned", "marginal")


@pytest.mark.parametrize(("ulps", "expected"), [(3, "accurate"), (60, "marginal"), (400, "wrong")])
def test_the_ratio_sets_the_verdict(ulps, expected):
    assert verdict("layer.relu", [1 + ulps * 2**-23], [1.0]) == expected


def test_nan_is_wrong_only_where_a_stable_method_would_give_a_number():
    assert verdict("poincare.log0", [np.nan], [1 - 2**-13], 1) == "wrong"
    assert verdict("poincare.log0", [np.nan], [1 - 2**-23], 1) == "ill-conditioned"


def test_nan_is_excused_where_an_ulp_leaves_nothing_of_the_result_but_not_where_that_is_zero():
    x, v = [2344909224.151951, -2192618240.0, 831278848.0], [476238646.35887367, -445308928.0, 168828928.0]
    for op, got, arguments, expected in [
        ("hyperboloid.exp", [np.nan] * 3, (x, v, 1), "ill-conditioned"),
        ("hyperboloid.dist", np.nan, (x, x, 1), "wrong"),
    ]:
        assert verdict(op, got, *arguments, dtype="float64") == expected


def test_a_result_that_the_dtype_cannot_hold_is_not_judged():
    assert verdict("matrix.expm", [[np.inf]], [[100.0]]) == "skipped"


@pytest.mark.parametrize(
    ("got", "expected"), [([np.pi, 0, 0], True), ([-np.pi, 0, 0], True), ([0, np.pi, 0], False), ([0, 0, 0], False)]
)
def test_a_half_turn_may_have_either_sign(got, expected):
    assert verdict("so3.log", got, np.diag([1, -1, -1])) == ("accurate" if expected else "wrong")


def test_any_direction_leads_to_the_antipode():
    assert verdict("sphere.log", [0, 0.6 * np.pi, 0.8 * np.pi], [1, 0, 0], [-1, 0, 0]) == "accurate"
    assert verdict("sphere.log", [0, 0, 0], [1, 0, 0], [-1, 0, 0]) == "wrong"


def test_unsupported_inputs_are_skipped_and_exceptions_are_errors():
    def partial(v, c):
        if c != 1:
            raise NotImplementedError("only c = 1")
        if v.shape[1] == 1:
            raise ValueError("too few")
        return verify.reference.poincare.exp0(v, c)

    run = verify.run_audit({"poincare.exp0": partial}, dtype="float64")
    assert "value/typical" in cells(run, "accurate")
    assert "value/high-curvature" in cells(run, "skipped")
    assert cells(run, "error") == {"value/one-dimension"}
