"""Faults planted in a correct adapter. The general search must find each, in its own aspect and region."""

import numpy as np
import pytest
from support.targets import cells

import verify
from verify.reference import hyperboloid, layer, matrix, poincare, so3, spd, sphere


def norm(x):
    return np.linalg.norm(x, axis=-1)


def nudged(function, where, by=1e-9):
    """Off by a factor 1 + `by` in the rows that `where` picks."""

    def faulty(*arguments):
        result = function(*arguments)
        chosen = np.broadcast_to(where(*arguments), len(result)).reshape(-1, *[1] * (result.ndim - 1))
        return np.where(chosen, result * (1 + by), result)

    return faulty


def radius(y, c):
    return np.sqrt(c) * norm(y)


def gaps(x):
    values = np.linalg.eigvalsh(x)
    return (np.diff(values) / values[:, -1:]).min(axis=1, initial=1)


def overwrites(y, c):
    result = poincare.log0(y, c)
    y *= 0.5
    return result


def overwrites_curvature(y, c):
    result = poincare.log0(y, c)
    c[...] = np.log(np.expm1(c))
    return result


def first_order_log(x, y):
    return np.where((norm(x - y) < 1e-3)[:, None], y - x, sphere.log(x, y))


def zero_at_half_turn(rotation):
    return np.where((np.trace(rotation, axis1=1, axis2=2) < -1 + 1e-12)[:, None], 0.0, so3.log(rotation))


def short_series(a):
    series = np.eye(a.shape[-1]) + a + a @ a / 2 + a @ a @ a / 6
    return np.where((np.abs(a).sum(axis=1).max(axis=1) < 0.02)[:, None, None], series, matrix.expm(a))


def floored_logarithm(x):
    values, basis = np.linalg.eigh(x)
    return (basis * np.log(np.maximum(values, 1e-12))[:, None]) @ basis.transpose(0, 2, 1)


def softmax_with_batch_maximum(x):
    powers = np.exp(x - x.max())
    return powers / powers.sum(axis=-1, keepdims=True)


LOG0 = poincare.log0
FAULTS = {
    "1e-9 everywhere": ("poincare.log0", nudged(LOG0, lambda y, c: True), "value/typical"),
    "1e-9 near the origin": ("poincare.log0", nudged(LOG0, lambda y, c: radius(y, c) < 1e-6), "value/tiny"),
    "1e-9 near the boundary": ("poincare.log0", nudged(LOG0, lambda y, c: radius(y, c) > 0.999), "value/boundary"),
    "1e-9 in a thin band": ("poincare.log0", nudged(LOG0, lambda y, c: abs(radius(y, c) - 0.05) < 0.01), "value/bands"),
    "1e-9 at high curvature": ("poincare.log0", nudged(LOG0, lambda y, c: c > 50), "value/high-curvature"),
    "1e-9 at low curvature": ("poincare.log0", nudged(LOG0, lambda y, c: c < 1e-4), "value/low-curvature"),
    "1e-9 in dimension 1": ("poincare.log0", nudged(LOG0, lambda y, c: y.shape[1] == 1), "value/one-dimension"),
    "1e-9 in many dimensions": ("poincare.log0", nudged(LOG0, lambda y, c: y.shape[1] > 99), "value/high-dimension"),
    "1e-9 with a zero entry": ("poincare.log0", nudged(LOG0, lambda y, c: (y == 0).any(axis=1)), "value/axes"),
    "1e-9 in a batch of one": ("poincare.log0", nudged(LOG0, lambda y, c: len(y) == 1), "batch/typical"),
    "1e-9 in a long batch": ("poincare.log0", nudged(LOG0, lambda y, c: len(y) > 5), "batch/mixed"),
    "a leak between rows": ("poincare.log0", lambda y, c: LOG0(y, c) + 1e-9 * (np.roll(y, 1, 0) - y), "batch/typical"),
    "0/0 at the origin": (
        "poincare.log0",
        lambda y, c: y * (np.arctanh(radius(y, c)) / radius(y, c))[:, None],
        "value/origin",
    ),
    "a hidden clamp": (
        "poincare.log0",
        lambda y, c: LOG0(y / np.maximum(radius(y, c) / 0.99999, 1)[:, None], c),
        "value/boundary",
    ),
    "single precision inside": ("poincare.log0", lambda y, c: LOG0(y.astype("f4").astype("f8"), c), "value/typical"),
    "a squeezed batch": ("poincare.log0", lambda y, c: LOG0(y, c).squeeze(), "shape/typical"),
    "a narrower dtype": ("poincare.log0", lambda y, c: LOG0(y, c).astype("f4"), "shape/typical"),
    "an overwritten point": ("poincare.log0", overwrites, "mutation/typical"),
    "an overwritten curvature": ("poincare.log0", overwrites_curvature, "mutation/typical"),
    "a wrong sign": ("poincare.log0", lambda y, c: -LOG0(y, c), "value/typical"),
    "a padded root": ("sphere.dist", lambda x, y: np.sqrt(sphere.dist(x, y) ** 2 + 1e-18), "value/coincident"),
    "arccos of the cosine": ("sphere.dist", lambda x, y: np.arccos(np.clip((x * y).sum(-1), -1, 1)), "value/nearby"),
    "1e-9 near the antipode": ("sphere.dist", nudged(sphere.dist, lambda x, y: norm(x + y) < 1e-3), "value/cut-locus"),
    "a kept axis": ("sphere.dist", lambda x, y: sphere.dist(x, y)[:, None], "shape/typical"),
    "a first-order shortcut": ("sphere.log", first_order_log, "value/nearby"),
    "1e-9 for long tangents": ("sphere.exp", nudged(sphere.exp, lambda x, v: norm(v) > 10), "value/long-tangent"),
    "1e-9 for the zero tangent": ("sphere.exp", nudged(sphere.exp, lambda x, v: norm(v) == 0), "value/zero-tangent"),
    "a padded divisor": (
        "hyperboloid.to_ball",
        lambda x, c: hyperboloid.to_ball(x, c) / (1 + 1e-9 / x[:, :1]),
        "value/typical",
    ),
    "zero at a half turn": ("so3.log", zero_at_half_turn, "value/half-turn"),
    "a short series": ("matrix.expm", short_series, "value/bands"),
    "1e-9 at equal eigenvalues": ("spd.logeig", nudged(spd.logeig, lambda x: gaps(x) < 1e-13), "value/repeated"),
    "an eigenvalue floor": ("spd.logeig", floored_logarithm, "value/small-scale"),
    "1e-9 for large weights": ("spd.bimap", nudged(spd.bimap, lambda w, x: np.abs(w).max() > 8), "value/large-weight"),
    "overflow": ("layer.softplus", lambda x: np.log1p(np.exp(x)), "value/positive-tail"),
    "cancellation": ("layer.elu", lambda x: np.where(x > 0, x, np.exp(x) - 1), "value/tiny"),
    "a short constant": ("layer.selu", lambda x: layer.selu(x) * (1.05070098 / 1.0507009873554805), "value/typical"),
    "one maximum for the batch": ("layer.softmax", softmax_with_batch_maximum, "batch/mixed"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found(name):
    op, function, cell = FAULTS[name]
    assert cell in cells(verify.run_audit({op: function}, dtype="float64"), "wrong")


@pytest.mark.parametrize("op", sorted({op for op, _, _ in FAULTS.values()}))
def test_the_adapter_is_correct_before_planting(op):
    prefix, name = op.split(".")
    run = verify.run_audit({op: getattr(getattr(verify.reference, prefix), name)}, dtype="float64")
    assert {result.verdict for result in run} <= {"accurate", "ill-conditioned", "marginal", "skipped"}
    assert "value/typical" in cells(run, "accurate")


def test_a_confined_fault_leaves_the_other_regions_alone():
    run = verify.run_audit({"poincare.log0": FAULTS["1e-9 at high curvature"][1]}, dtype="float64")
    assert cells(run, "wrong") == {"value/high-curvature"}


def test_climbing_reaches_a_peak_that_sampling_only_touches():
    def peaked(y, c):
        bump = np.exp(-(((radius(y, c) - 0.03) / 0.001) ** 2) / 2) + 0.03 / (1 + abs(radius(y, c) - 0.03) / 0.01)
        return LOG0(y, c) * (1 + 2e-13 * bump[:, None])

    assert "value/bands" in cells(verify.run_audit({"poincare.log0": peaked}, dtype="float64"), "wrong")


def test_a_finding_is_shrunk_and_has_a_neighbour_that_passes():
    run = verify.run_audit({"poincare.log0": nudged(LOG0, lambda y, c: radius(y, c) > 0.9, 1e-3)}, dtype="float64")
    (finding,) = (result for result in run if "cause" in result.fields and result["region"] == "boundary")
    ((entry,), c) = finding["inputs"].values()
    assert (c, entry * 2**16 % 1) == (1.0, 0)
    assert finding["right"] == pytest.approx([np.arctanh(entry)], rel=1e-12)
    assert finding["got"] == pytest.approx([np.arctanh(entry) * 1.001], rel=1e-12)
    assert finding["cause"] == "Values lose digits far from the origin"
    assert 0.5 < abs(finding["nearby"]["inputs"]["y"][0]) <= 0.9
    assert finding["nearby"]["error"] < 1e-14
