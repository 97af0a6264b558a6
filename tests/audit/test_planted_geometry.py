"""Faults planted in correct adapters of rotations, motions, frames and signed curvature.

Each is a mistake that such code does make. The general search must find it in its own region, and must not take it for
a convention.
"""

import numpy as np
import pytest
from support.targets import cells, exact, judge_of, run_script

import verify
from verify.audit.samples import Sampler
from verify.reference import OPERATIONS, align, grassmann, quaternion, se3, sim3, so3, sphere, stereographic, stiefel


def norm(x):
    return np.linalg.norm(x, axis=-1, keepdims=True)


def dot(x, y):
    return np.sum(x * y, axis=-1, keepdims=True)


def trace(matrix):
    return np.trace(matrix, axis1=1, axis2=2)


def angle_from_trace(start, end):
    return np.arccos(np.clip((trace(start.mT @ end) - 1) / 2, -1, 1))


def polar_factor(matrix):
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def five_newton_steps(matrix):
    """Starts from the right answer where the determinant is not positive, so that only the count is at fault."""
    matrix = np.where((np.linalg.det(matrix) > 0)[:, None, None], matrix, so3.project(matrix))
    matrix = matrix / np.abs(matrix).max(axis=(1, 2), keepdims=True)
    for _ in range(5):
        matrix = (matrix + np.linalg.pinv(matrix).mT) / 2
    return matrix


def padded_gram_schmidt(columns):
    rotation = so3.from_6d(columns)
    length = norm(columns[..., 0])
    rotation[..., 0] *= length / np.maximum(length, 1e-12)
    return rotation


def one_branch_quaternion(rotation):
    scalar = np.sqrt(1 + trace(rotation))[:, None] / 2
    skew = rotation - rotation.mT
    return np.hstack([scalar, skew[:, [2, 0, 1], [1, 2, 0]] / (4 * scalar)])


def log_without_sign(q):
    sine = norm(q[:, 1:])
    return 2 * np.arctan2(sine, q[:, :1]) * q[:, 1:] / np.where(sine == 0, 1, sine)


def unit_lerp(p, q, t):
    chord = (1 - t) * p + t * np.where(dot(p, q) < 0, -q, q)
    return chord / norm(chord)


def slerp_with_shortcut(p, q, t):
    return np.where(np.abs(dot(p, q)) > 0.9995, unit_lerp(p, q, t), quaternion.slerp(p, q, t))


def slerp_with_sign(p, q, t):
    """The sign of 0 is 0."""
    return quaternion.slerp(p, q * np.sign(dot(p, q)), t)


def cancelling_jacobian(v):
    motion, rho, omega = se3.exp(v), v[:, :3], v[:, 3:]
    angle = np.where(norm(omega) == 0, 1, norm(omega))
    once = np.cross(omega, rho)
    twice = np.cross(omega, once)
    motion[:, :3, 3] = rho + (1 - np.cos(angle)) / angle**2 * once + (angle - np.sin(angle)) / angle**3 * twice
    return motion


def decoupled_log(motion):
    return np.hstack([motion[:, :3, 3], so3.log(motion[:, :3, :3])])


def neglected_scale(v):
    return sim3.exp(np.hstack([v[:, :6], np.where(np.abs(v[:, 6:]) < 1e-6, 0, v[:, 6:])]))


def scale_from_determinant(similarity):
    twist = sim3.log(similarity)
    twist[:, 6] = np.log(np.maximum(np.linalg.det(similarity[:, :3, :3]), 1e-15)) / 3
    return twist


def kabsch(source, target, mend):
    """`mend` takes the polar factor of the covariance, which may be a reflection."""
    x, y = source.mean(axis=1, keepdims=True), target.mean(axis=1, keepdims=True)
    rotation = mend(polar_factor((target - y).mT @ (source - x)))
    return sim3.homogeneous(rotation, (y - x @ rotation.mT)[:, 0])


def negated_if_improper(source, target):
    return kabsch(source, target, lambda matrix: matrix * np.sign(np.linalg.det(matrix))[:, None, None])


def covariance_in_one_pass(source, target):
    x, y = source.mean(axis=1, keepdims=True), target.mean(axis=1, keepdims=True)
    rotation = so3.project(target.mT @ source - source.shape[1] * y.mT @ x)
    return sim3.homogeneous(rotation, (y - x @ rotation.mT)[:, 0])


def centroid_of_the_batch(source, target):
    motion = align.rigid(source, target)
    motion[:, :3, 3] = target.mean(axis=(0, 1)) - motion[:, :3, :3] @ source.mean(axis=(0, 1))
    return motion


def polar_by_gram_matrix(matrix):
    values, basis = np.linalg.eigh(matrix.mT @ matrix)
    return matrix @ (basis / np.sqrt(values)[:, None]) @ basis.mT


def largest_angle(x, y):
    return np.linalg.norm(grassmann.log(x, y), 2, axis=(1, 2))


def log_by_inverse(x, y):
    left, tangents, right = np.linalg.svd(grassmann.tangent(x, y) @ np.linalg.pinv(x.mT @ y), full_matrices=False)
    return left * np.arctan(tangents)[:, None] @ right


def flat_below_a_threshold(x, y, k):
    return stereographic.dist(x, y, k * (abs(k) > 1e-8))


def distance_by_addition(x, y, k):
    """A guard on the divisor turns 0/0 into 0."""
    divisor = 1 + 2 * k * dot(x, y) + k * k * dot(x, x) * dot(y, y)
    return np.where(divisor[:, 0] < 1e-15, 0, stereographic.dist(x, y, k))


def transport_without_gyration(x, y, v, k):
    return v * (1 + k * dot(y, y)) / (1 + k * dot(x, x))


def negates_in_place(q):
    q *= np.where(q[:, :1] < 0, -1, 1)
    return quaternion.log(q)


FAULTS = {
    "arccos of the trace": ("so3.dist", angle_from_trace, "value/tiny"),
    "a reflection for a rotation": ("so3.project", polar_factor, "value/reflection"),
    "too few iterations": ("so3.project", five_newton_steps, "value/ill-conditioned"),
    "an absolute floor": ("so3.from_6d", padded_gram_schmidt, "value/small-scale"),
    "one branch of four": ("quaternion.from_matrix", one_branch_quaternion, "value/half-turn"),
    "the long way round": ("quaternion.log", log_without_sign, "value/opposite"),
    "an overwritten sign": ("quaternion.log", negates_in_place, "mutation/typical"),
    "a linear shortcut": ("quaternion.slerp", slerp_with_shortcut, "value/tiny"),
    "the sign of zero": ("quaternion.slerp", slerp_with_sign, "value/half-turn"),
    "a clipped time": ("sphere.geodesic", lambda x, y, t: sphere.geodesic(x, y, np.clip(t, 0, 1)), "value/endpoints"),
    "1 − cos cancels": ("se3.exp", cancelling_jacobian, "value/tiny"),
    "no Jacobian": ("se3.log", decoupled_log, "value/typical"),
    "a neglected scale": ("sim3.exp", neglected_scale, "value/tiny-log-scale"),
    "a floor on the determinant": ("sim3.log", scale_from_determinant, "value/shrinking"),
    "a negated reflection": ("align.rigid", negated_if_improper, "value/three-points"),
    "a covariance in one pass": ("align.rigid", covariance_in_one_pass, "value/far"),
    "one centroid for the batch": ("align.rigid", centroid_of_the_batch, "batch/typical"),
    "a retraction": ("stiefel.exp", lambda x, v: stiefel.project(x + v), "value/typical"),
    "a doubled turn": ("stiefel.tangent", lambda x, a: a - x @ a.mT @ x, "value/typical"),
    "a squared condition number": ("stiefel.project", polar_by_gram_matrix, "value/ill-conditioned"),
    "one principal angle of several": ("grassmann.dist", largest_angle, "value/equal-angles"),
    "a singular overlap": ("grassmann.log", log_by_inverse, "value/right-angle"),
    "flat too early": ("stereographic.dist", flat_below_a_threshold, "value/nearly-flat"),
    "antipodes at distance 0": ("stereographic.dist", distance_by_addition, "value/antipodal"),
    "no gyration": ("stereographic.transport", transport_without_gyration, "value/typical"),
}
PLANTED_IN = sorted({op for op, _, _ in FAULTS.values()})
GEOMETRIC = (
    "sphere.geodesic",
    "so3.",
    "quaternion.",
    "se3.",
    "sim3.",
    "align.",
    "stiefel.",
    "grassmann.",
    "stereographic.",
)


@pytest.mark.parametrize("name", FAULTS)
def test_a_planted_fault_is_found(name):
    op, function, cell = FAULTS[name]
    assert cell in cells(verify.run_audit({op: function}, dtype="float64"), "wrong")


@pytest.mark.parametrize("op", PLANTED_IN)
def test_the_adapter_is_correct_before_planting(op):
    run = verify.run_audit({op: OPERATIONS[op]}, dtype="float64")
    assert {result.verdict for result in run} <= {"accurate", "ill-conditioned", "marginal", "skipped"}
    assert "value/typical" in cells(run, "accurate")


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("op", [op for op in OPERATIONS if op.startswith(GEOMETRIC)])
def test_a_correctly_rounded_implementation_is_never_blamed(op, dtype):
    """On the first batch of every region, its error is within one allowance."""
    judge = judge_of(op, exact(op), dtype)
    sampler = Sampler(judge.operation, judge.dtype, 0)
    samples = [sampler.build(draw) for region in sampler.regions for draw in sampler.draws(region)[0]]
    trials = judge.trials(samples)
    assert len(trials) >= 0.8 * len(samples)
    assert max(trial.ratio for trial in trials) <= 1


def test_the_script_fails_on_a_result_that_is_right_in_its_real_part_alone():
    ops = {"so3.dist": lambda start, end: so3.dist(start, end) + 1e-3j}
    run = verify.run_audit(ops, dtype="float64")
    (finding,) = (result for result in run if "cause" in result.fields and result["aspect"] == "value")
    with pytest.raises(AssertionError):
        run_script(finding["source"], ops)
