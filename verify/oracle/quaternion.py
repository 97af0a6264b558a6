"""Rotations as unit quaternions, scalar first, with Hamilton's product. Arguments are normalised."""

from flint import arb, arb_mat

from verify.oracle import so3
from verify.oracle.arithmetic import ONE, Matrix, Vector, dot, of_length, over_argument, positive, root, scaled, sign

__all__ = ["exp", "from_matrix", "log", "multiply", "rotate", "slerp", "to_matrix"]


def _unit(q: Vector) -> Vector:
    return scaled(positive(dot(q, of_length(q, 4, "a quaternion")), "the zero quaternion is no rotation").rsqrt(), q)


def _product(p: Vector, q: Vector) -> Vector:
    """From i² = j² = k² = ijk = −1."""
    a, b, c, d = p
    left = arb_mat([[a, -b, -c, -d], [b, a, -d, c], [c, d, a, -b], [d, -c, b, a]])
    return list((left * arb_mat(4, 1, q)).entries())


def _conjugate(q: Vector) -> Vector:
    return [q[0], *scaled(-ONE, q[1:])]


def exp(v: Vector) -> Vector:
    """(cos(θ/2), sin(θ/2) v/θ), the rotation by θ = ‖v‖ about v."""
    square = dot(v, of_length(v, 3, "a rotation vector")) / 4
    return [root(square).cos(), *scaled(over_argument(arb.sin, square) / 2, v)]


def log(q: Vector) -> Vector:
    """The rotation vector, of length at most π."""
    return so3.rotation_vector(_unit(q))


def multiply(p: Vector, q: Vector) -> Vector:
    """p q, which rotates by q and then by p."""
    return _product(_unit(p), _unit(q))


def rotate(q: Vector, x: Vector) -> Vector:
    """q x q̄."""
    q = _unit(q)
    return _product(_product(q, [arb(0), *of_length(x, 3, "a point")]), _conjugate(q))[1:]


def to_matrix(q: Vector) -> Matrix:
    """The matrix of x ↦ q x q̄."""
    return so3.quaternion_matrix(_unit(q)).tolist()


def from_matrix(rotation: Matrix) -> Vector:
    """Of the rotation's two quaternions, the one whose scalar part is not negative."""
    q = _unit(so3.quaternion_multiple(so3.exact_rotation(rotation)))
    return scaled(sign(q[0]), q)


def slerp(p: Vector, q: Vector, t: arb) -> Vector:
    """p exp(t log(p̄ q))."""
    p, q = _unit(p), _unit(q)
    return _product(p, exp(scaled(t, so3.rotation_vector(_product(_conjugate(p), q)))))
