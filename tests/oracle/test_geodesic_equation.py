"""The oracle against mpmath's integration of the geodesic and transport equations, from the metric alone."""

import numpy as np
import pytest
from mpmath import mp
from support.geodesics import array, integrate, inverse, partials, shoot

from verify import oracle
from verify.checks.geometry.spaces import true_value

C = 0.75


@pytest.fixture(autouse=True)
def fifty_digits():
    with mp.workdps(50):
        yield


def matrix_of(point):
    return np.array([point[:2], point[1:]])


BASIS = [matrix_of(row) for row in np.eye(3, dtype=int)]


def gram(first, second):
    return np.array([[np.sum(a * b.T) for b in second] for a in first])


def logarithm(point):
    """Of a 2×2 matrix, by interpolation at its eigenvalues."""
    a, b, d = point
    middle, spread = (a + d) / 2, mp.hypot((a - d) / 2, b)
    high, low = mp.log(middle + spread), mp.log(middle - spread)
    identity = np.eye(2, dtype=int)
    return identity * ((high + low) / 2) + (matrix_of(point) - identity * middle) * ((high - low) / (2 * spread))


def affine_invariant(point):
    whitener = inverse(matrix_of(point))
    whitened = [whitener @ each for each in BASIS]
    return gram(whitened, whitened)


def log_euclidean(point):
    derivatives = partials(logarithm, point)
    return gram(derivatives, derivatives)


def bures_wasserstein(point):
    """tr(L v)/2 with L x + x L = u. The Lyapunov operator's matrix is inverted in the basis."""
    x = matrix_of(point)
    plain = gram(BASIS, BASIS)
    return plain @ inverse(gram([each @ x + x @ each for each in BASIS], BASIS)) @ plain / 2


def quadric(sign, c):
    """The metric that the graph of the first coordinate inherits, and that graph."""
    return (
        lambda x: np.eye(2, dtype=int) + np.outer(x, x) * (sign * c / (1 - sign * c * (x @ x))),
        lambda x: np.array([mp.sqrt(1 / mp.mpf(c) - sign * (x @ x)), *x]),
    )


FLAT = ([0.3, -0.2], [-0.125, 0.2], [0.5, 0.25])
MATRICES = ([2, 0.5, 1], [0.3, -0.25, 0.125], [1, 0.5, -1])
CHARTS = {
    "poincare": (lambda x: np.eye(2, dtype=int) * (4 / (1 - C * (x @ x)) ** 2), lambda x: x, FLAT, [C]),
    "hyperboloid": (*quadric(-1, C), FLAT, [C]),
    "sphere": (*quadric(1, 1), FLAT, []),
    **{
        f"stereographic at {k}": (
            lambda x, k=k: np.eye(2, dtype=int) * (4 / (1 + k * (x @ x)) ** 2),
            lambda x: x,
            FLAT,
            [k],
        )
        for k in (C, 0, -C)
    },
    "torus": (lambda x: array(np.eye(2)), lambda x: x, FLAT, []),
    "spd": (affine_invariant, matrix_of, MATRICES, []),
    "spd_log_euclidean": (log_euclidean, matrix_of, MATRICES, []),
    "spd_bures_wasserstein": (bures_wasserstein, matrix_of, MATRICES, []),
}


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", CHARTS)
def test_closed_forms_solve_the_equations_of_their_metric(name):
    metric, embed, start, curvature = CHARTS[name]
    name = name.split()[0]
    x, v, u = array(start)
    y, carried = shoot(metric, x, v, u)

    def pushed(point, tangent):
        return np.tensordot(tangent, partials(embed, point), 1)

    def check(operation, arguments, expected):
        got = true_value(oracle.operation(f"{name}.{operation}"), *arguments, *curvature)
        assert np.abs(got - np.asarray(expected, float)).max() < 1e-14, operation

    check("exp", [embed(x), pushed(x, v)], embed(y))
    check("log", [embed(x), embed(y)], pushed(x, v))
    check("dist", [embed(x), embed(y)], mp.sqrt(v @ metric(x) @ v))
    check("inner", [embed(x), pushed(x, u), pushed(x, v)], u @ metric(x) @ v)
    if f"{name}.transport" in oracle.operations():
        check("transport", [embed(x), embed(y), pushed(x, u)], pushed(y, carried))
    if f"{name}.geodesic" in oracle.operations():
        beyond = true_value(oracle.operation(f"{name}.exp"), embed(x), pushed(x, v) * 2.5)
        check("geodesic", [embed(x), beyond, 0.4], embed(y))


def test_a_rotation_vector_is_an_angular_velocity():
    spin = [0.25, -0.5, 0.125]
    turned = integrate(lambda frame: np.cross(array(spin), frame), array(np.eye(3))).T.astype(float)
    assert true_value(oracle.operation("so3.exp"), spin) == pytest.approx(turned, abs=1e-14)
    assert true_value(oracle.operation("so3.log"), turned) == pytest.approx(spin, abs=1e-14)
