"""Rotations of space, as rotation vectors and as matrices. A rounded rotation stands for the nearest exact one."""

from flint import arb, arb_mat

from verify.oracle.arithmetic import (
    ONE,
    ZERO,
    Matrix,
    OutsideDomain,
    Vector,
    combination,
    dot,
    identical,
    identity,
    norm,
    of_length,
    over_argument,
    positive,
    root,
    scaled,
    sign,
    square_matrix,
)
from verify.oracle.spectral import polar_factor, spectrum

__all__ = ["dist", "exp", "from_6d", "geodesic", "log", "project"]

IMPROPER = "a rotation has a positive determinant"


def cross_matrix(v: Vector) -> arb_mat:
    """K with K w = v × w."""
    x, y, z = of_length(v, 3, "a rotation vector")
    return arb_mat([[ZERO, -z, y], [z, ZERO, -x], [-y, x, ZERO]])


def exp(v: Vector) -> Matrix:
    """Rodrigues' formula: I + (sin θ/θ) K + ((1 − cos θ)/θ²) K², where θ = ‖v‖ and K w = v × w."""
    cross, square = cross_matrix(v), dot(v, v)
    half = over_argument(arb.sin, square / 4)
    return (identity(3) + cross * over_argument(arb.sin, square) + cross * cross * (half * half / 2)).tolist()


def log(rotation: Matrix) -> Vector:
    """The rotation vector, of length at most π."""
    return rotation_vector(quaternion_multiple(exact_rotation(rotation)))


def dist(first: Matrix, second: Matrix) -> arb:
    """The angle of RᵀS."""
    w, *axis = quaternion_multiple(exact_rotation(first).transpose() * exact_rotation(second))
    equal = identical(arb_mat(first), arb_mat(second))
    return 2 * arb.atan2(ZERO if equal else root(dot(axis, axis)), abs(w))


def geodesic(first: Matrix, second: Matrix, t: arb) -> Matrix:
    """R exp(t log(RᵀS))."""
    start = exact_rotation(first)
    step = rotation_vector(quaternion_multiple(start.transpose() * exact_rotation(second)))
    return (start * arb_mat(exp(scaled(t, step)))).tolist()


def project(matrix: Matrix) -> Matrix:
    """The rotation R that maximises tr(RᵀA). That trace is a quadratic form in R's quaternion (Horn, 1987)."""
    a = square_matrix(matrix, 3)
    tie = "several rotations are equally near to this matrix"
    form = _trace_form(a * (1 / positive(norm(a), tie)))
    return quaternion_matrix(spectrum(form).leading_vector(tie)).tolist()


def from_6d(columns: Matrix) -> Matrix:
    """Gram–Schmidt on two columns, with their cross product as the third."""
    if len(columns) != 3 or any(len(row) != 2 for row in columns):
        raise OutsideDomain("expected a 3×2 matrix")
    a, b = ([row[index] for row in columns] for index in range(2))
    area = positive(dot(a, a) * dot(b, b) - dot(a, b) * dot(a, b), "the two columns are parallel").sqrt()
    first = scaled(dot(a, a).rsqrt(), a)
    second = scaled(root(dot(a, a)) / area, combination(ONE, b, -dot(first, b), first))
    third = (cross_matrix(first) * arb_mat(3, 1, second)).entries()
    return arb_mat([first, second, third]).transpose().tolist()


def exact_rotation(rows: Matrix) -> arb_mat:
    """The polar factor M (MᵀM)^(−1/2)."""
    matrix = square_matrix(rows, 3)
    return polar_factor(matrix, IMPROPER) if positive(matrix.det(), IMPROPER).is_finite() else matrix * arb.nan()


def quaternion_multiple(rotation: arb_mat) -> Vector:
    """A multiple of the rotation's quaternion q: the row of 4 q qᵀ with the largest diagonal entry."""
    outer: Matrix = (identity(4) + _trace_form(rotation)).tolist()
    return outer[max(range(4), key=lambda index: outer[index][index].mid())]


def quaternion_matrix(q: Vector) -> arb_mat:
    """I + 2 (w K + K²)/‖q‖², for q = (w, u) and K x = u × x."""
    cross = cross_matrix(q[1:])
    return identity(3) + (cross * q[0] + cross * cross) * (2 / dot(q, q))


def rotation_vector(q: Vector) -> Vector:
    """Of any multiple of a unit quaternion, by the shorter way. At a half turn there are two opposite answers."""
    w, *axis = scaled(sign(q[0]), q)
    square = dot(axis, axis)
    if w * w > square:
        return scaled(2 * over_argument(arb.atan, square / (w * w)) / w, axis)
    return scaled(2 * arb.atan2(root(square), w) / root(square), axis)


def _trace_form(matrix: arb_mat) -> arb_mat:
    """The symmetric B with qᵀBq = tr(R(q)ᵀ A) for every unit quaternion q."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix.tolist()
    return arb_mat(
        [
            [xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, yy - xx - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, zz - xx - yy],
        ]
    )
