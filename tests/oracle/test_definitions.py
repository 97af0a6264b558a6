"""Rotations, motions, frames and subspaces against their definitions, in mpmath: matrix exponentials, the geodesic
equation, and the optimality of projections."""

import numpy as np
import pytest
from flint import arb, ctx
from mpmath import mp
from support.geodesics import array, integrate, shoot

from verify import oracle
from verify.checks.geometry.spaces import true_value

SPINS = [[0.25, -0.5, 0.125], [2.0, -2.0, 1.0], [1e-9, 0, 2e-9], [0, 0, 0]]
# The matrices of left multiplication by 1, i, j and k.
UNITS = np.array(
    [
        np.eye(4),
        [[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 0, -1], [0, 0, 1, 0]],
        [[0, 0, -1, 0], [0, 0, 0, 1], [1, 0, 0, 0], [0, -1, 0, 0]],
        [[0, 0, 0, -1], [0, 0, -1, 0], [0, 1, 0, 0], [1, 0, 0, 0]],
    ]
)


@pytest.fixture(autouse=True)
def forty_digits():
    with mp.workdps(40):
        yield


def true(name, *arguments):
    return true_value(oracle.operation(name), *arguments)


def close(expected):
    return pytest.approx(np.asarray(expected, float), abs=2e-14)


def expm(matrix):
    return np.array(mp.expm(mp.matrix(np.asarray(matrix).tolist()), method="pade").tolist(), float)


def hat(spin):
    return np.cross(np.eye(3), spin)


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def frame(seed, rows, columns):
    return np.linalg.qr(noise(seed, rows, columns)).Q


@pytest.mark.parametrize("spin", SPINS)
def test_rotations_and_quaternions_are_matrix_exponentials(spin):
    rotation, q = expm(hat(spin)), expm(np.tensordot(spin, UNITS[1:], 1) / 2)[:, 0]
    assert true("quaternion.exp", spin) == close(q)
    for either in (q, -q):
        assert true("quaternion.log", either) == close(spin)
        assert true("quaternion.to_matrix", either) == close(rotation)
        assert true("quaternion.rotate", either, [1, 2, 3]) == close(rotation @ [1, 2, 3])
    assert true("quaternion.from_matrix", rotation) == close(q)


def test_the_product_is_hamiltons_and_composes_rotations():
    _, i, j, k = UNITS
    assert (i @ i == -np.eye(4)).all()
    assert (i @ j @ k == -np.eye(4)).all()
    p, q = (true("quaternion.exp", spin) for spin in SPINS[:2])
    product = true("quaternion.multiply", p, q)
    assert product == close(np.tensordot(p, UNITS, 1) @ q)
    assert true("quaternion.to_matrix", product) == close(expm(hat(SPINS[0])) @ expm(hat(SPINS[1])))


@pytest.mark.parametrize("spin", SPINS[:2])
def test_geodesics_turn_at_a_constant_rate_by_the_shorter_arc(spin):
    start = expm(hat([1, 0.5, -2]))
    end, between = (start @ expm(hat(spin) * t) for t in (1, 0.375))
    assert true("so3.dist", start, end) == close(np.linalg.norm(spin))
    assert true("so3.geodesic", start, end, 0.375) == close(between)
    p, q = true("quaternion.from_matrix", start), true("quaternion.from_matrix", end)
    for either in (q, -q):
        assert true("quaternion.to_matrix", true("quaternion.slerp", p, either, 0.375)) == close(between)


@pytest.mark.parametrize("spin", SPINS)
@pytest.mark.parametrize("log_scale", [[], [0], [-0.75], [1e-10]])
def test_a_twist_generates_its_motion(spin, log_scale):
    prefix, twist = "sim3" if log_scale else "se3", [1, -2, 0.5, *spin, *log_scale]
    generator = np.zeros((4, 4))
    generator[:3] = np.column_stack([hat(spin) + sum(log_scale) * np.eye(3), twist[:3]])
    assert true(f"{prefix}.exp", twist) == close(expm(generator))
    assert true(f"{prefix}.log", expm(generator)) == close(twist)


@pytest.mark.parametrize("seed", range(4))
def test_the_nearest_rotation_attains_the_bound_on_the_trace(seed):
    """No rotation has tr(RᵀA) above σ₁ + σ₂ ± σ₃, with the sign of the determinant."""
    matrix = noise(seed // 2, 3, 3) * (-1) ** seed
    rotation, values = true("so3.project", matrix), np.linalg.svd(matrix, compute_uv=False)
    assert rotation.T @ rotation == close(np.eye(3))
    assert np.linalg.det(rotation) == close(1)
    assert np.sum(rotation * matrix) == close(values @ [1, 1, np.sign(np.linalg.det(matrix))])
    assert rotation.T @ matrix == close(matrix.T @ rotation)


def test_six_numbers_give_the_rotation_of_their_qr_decomposition():
    columns = noise(0, 3, 2)
    rotation = true("so3.from_6d", columns)
    triangle = rotation.T @ columns
    assert rotation.T @ rotation == close(np.eye(3))
    assert np.tril(triangle, -1) == close(np.zeros((3, 2)))
    assert min(*np.diag(triangle), np.linalg.det(rotation)) > 0


@pytest.mark.parametrize("count", [3, 6])
def test_no_motion_brings_the_points_nearer_than_the_alignment(count):
    source, target = noise(1, count, 3), noise(2, count, 3)
    best = true("align.rigid", source, target)
    moved = source @ best[:3, :3].T + best[:3, 3]
    # At a minimum of the springs' energy they exert neither force nor torque.
    assert (target - moved).sum(axis=0) == close(np.zeros(3))
    assert np.cross(moved, target - moved).sum(axis=0) == close(np.zeros(3))
    for spin in noise(3, 30, 3):
        other = (moved - moved.mean(axis=0)) @ true("so3.exp", spin).T + moved.mean(axis=0)
        assert np.linalg.norm(other - target) > np.linalg.norm(moved - target)
    assert true("align.rigid", source, moved) == close(best)


def test_projections_onto_frames_and_tangents_leave_a_normal_remainder():
    matrix, other = noise(4, 5, 3), noise(5, 5, 3)
    x = true("stiefel.project", matrix)
    assert x.T @ x == close(np.eye(3))
    assert np.sum(x * matrix) == close(np.linalg.norm(matrix, "nuc"))
    u, v = true("stiefel.tangent", x, other), true("grassmann.tangent", x, other)
    assert x.T @ u == close(-u.T @ x)
    assert other - u == close(x @ (other - u).T @ x)
    assert x.T @ v == close(np.zeros((3, 3)))
    assert other - v == close(x @ x.T @ other)


def test_frames_follow_the_geodesic_equation_of_the_canonical_metric():
    """Y″ + Y′Y′ᵀY + Y((YᵀY′)² + Y′ᵀY′) = 0, and the metric is that of the skew generator, halved."""

    def rate(state):
        y, speed = state
        within = y.T @ speed
        return np.array([speed, -speed @ speed.T @ y - y @ (within @ within + speed.T @ speed)])

    basis, generators = frame(6, 4, 4), noise(7, 2, 4, 4) / 6
    generators = generators - generators.mT
    generators[:, 2:, 2:] = 0
    x, (u, v) = basis[:, :2], basis @ generators[:, :, :2]
    assert true("stiefel.exp", x, v) == close(integrate(rate, array([x, v]))[0])
    assert true("stiefel.inner", x, u, v) == close(np.sum(generators[0] * generators[1]) / 2)


def test_subspaces_follow_the_geodesic_equation_of_their_projectors():
    """The chart z ↦ span (I; z) has the metric tr (I + zᵀz)⁻¹ dzᵀ (I + z zᵀ)⁻¹ dz."""

    def metric(point):
        z = mp.matrix(point.reshape(2, 2).tolist())
        return np.kron(*(np.array(((mp.eye(2) + square) ** -1).tolist()) for square in (z * z.T, z.T * z)))

    x, speed = np.eye(4, 2), np.array([0.2, -0.1, 0.05, 0.15])
    end, _ = shoot(metric, *array([np.zeros(4), speed, speed]))
    y = np.linalg.qr(np.vstack([np.eye(2), end.astype(float).reshape(2, 2)])).Q @ frame(8, 2, 2)
    turn, v = frame(9, 4, 4), np.vstack([np.zeros((2, 2)), speed.reshape(2, 2)])
    x, y, v = turn @ x, turn @ y, turn @ v
    reached = true("grassmann.exp", x, v)
    assert reached @ reached.T == close(y @ y.T)
    assert true("grassmann.log", x, y) == close(v)
    assert true("grassmann.dist", x, y) == close(np.linalg.norm(speed))


def test_principal_angles_reach_a_right_angle():
    x, y = np.eye(4, 2), np.array([[0, 0], [0, 0.6], [1, 0], [0, 0.8]])
    assert true("grassmann.dist", x, y) == close(np.hypot(np.pi / 2, np.arccos(0.6)))
    assert true("grassmann.dist", x, x) == 0


def test_signed_curvature_is_the_ball_and_the_projected_sphere():
    x, y = np.array([0.3, -0.4]), np.array([-1.5, 2.5])
    lifted = [np.append(2 * each, each @ each - 1) for each in (x, y)]
    assert true("stereographic.dist", x / 2, y / 2, 4) == close(true("sphere.dist", *lifted) / 2)
    assert true("stereographic.dist", [1, 0], [-1, 0], 1) == close(np.pi)
    assert true("stereographic.add", x, y / 5, -2) == close(true("poincare.add", x, y / 5, 2))
    a, b = complex(*x), complex(*y)
    assert complex(*true("stereographic.add", x, y, 3)) == pytest.approx((a + b) / (1 - 3 * a.conjugate() * b))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("so3.project", [-np.eye(3)], "equally near"),
        ("so3.project", [np.zeros((3, 3))], "equally near"),
        ("so3.from_6d", [[[1, 2], [2, 4], [3, 6]]], "parallel"),
        ("so3.from_6d", [np.eye(3)], "3×2"),
        ("align.rigid", [[[0, 0, 0], [1, 1, 1], [3, 3, 3]]] * 2, "equally near"),
        ("align.rigid", [np.eye(3), np.eye(4, 3)], "equally long"),
        ("stiefel.project", [np.ones((3, 2))], "dependent"),
        ("stiefel.exp", [np.eye(2, 3), np.eye(2, 3)], "p ≤ n"),
        ("grassmann.log", [[[1], [0]], [[0], [1]]], "right principal angle"),
        ("grassmann.dist", [np.eye(3, 2), np.eye(3, 1)], "3×2"),
        ("stereographic.log", [[2, 0], [-0.5, 0], 1], "antipodal"),
        ("stereographic.add", [[1, 0], [1, 0], 1], "infinity"),
        ("stereographic.dist", [[1, 0], [0, 0], -1], "inside the ball"),
        ("quaternion.log", [[0, 0, 0, 0]], "zero quaternion"),
        ("quaternion.log", [[0, 0, 1]], "4 coordinates"),
        ("se3.exp", [[0] * 7], "6 coordinates"),
        ("sim3.log", [np.diag([1, 1, -1, 1])], "determinant"),
    ],
)
def test_what_is_undefined_or_not_unique_is_refused(name, arguments, message):
    with pytest.raises(oracle.OutsideDomain, match=message):
        true(name, *arguments)


HALF_TURN = np.diag([1.0, -1, -1])


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("quaternion.log", [[0.0, 1, 0, 0]]),
        ("quaternion.from_matrix", [HALF_TURN]),
        ("quaternion.slerp", [[1.0, 0, 0, 0], [0.0, 1, 0, 0], 0.5]),
        ("so3.geodesic", [np.eye(3), HALF_TURN, 0.5]),
        ("se3.log", [np.diag([1.0, -1, -1, 1])]),
        ("sim3.log", [np.diag([2.0, -2, -2, 1])]),
    ],
)
def test_at_a_half_turn_evaluate_chooses_but_the_kernel_gets_no_enclosure(name, arguments):
    assert np.isfinite(true(name, *arguments)).all()
    with ctx.workprec(128):
        direct = oracle.operation(name)(*oracle.balls([np.asarray(each).tolist() for each in arguments]))
    assert not all(map(arb.is_finite, oracle.flatten(direct)))
