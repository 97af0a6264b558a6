"""SciPy: matrix functions, rotations, rigid motions and the activations of `scipy.special`.

A twist has its rotation first. `scipy.spatial` works in double precision, whatever it is given.
"""

from typing import Any

import numpy as np
import scipy.linalg
import scipy.special
from scipy.spatial import geometric_slerp, transform
from scipy.spatial.transform import Rotation, Slerp

DTYPES = ["float64", "float32"]


def rows(function: Any, *arguments: Any) -> Any:
    """For a function that takes one input a call, and may answer in double precision."""
    results = [function(*(each[row] for each in arguments)) for row in range(len(arguments[0]))]
    return np.array(results, dtype=arguments[0].dtype)


def rotation(q: Any) -> Any:
    return Rotation.from_quat(np.roll(q, -1, -1))


def quaternion(rotations: Any) -> Any:
    return np.roll(rotations.as_quat(), 1, -1)


def between(start: Any, end: Any, t: Any) -> Any:
    if not 0 <= t <= 1:
        raise NotImplementedError("only t from 0 to 1")
    return Slerp([0, 1], Rotation.concatenate([start, end]))(t)


def great_circle(x: Any, y: Any, t: Any) -> Any:
    if x.dtype != np.float64 or not 0 <= t <= 1:
        raise NotImplementedError("only t from 0 to 1, and norms within 1e-9 of 1")
    return geometric_slerp(x, y, t).reshape(x.shape)


def nearest_rotation(A: Any) -> Any:
    try:
        return Rotation.from_matrix(A).as_matrix()
    except ValueError:
        # Within rounding of a singular matrix, the sign of the determinant is anyone's guess.
        if np.linalg.det(A) > 0 and np.linalg.cond(A) * np.finfo(A.dtype).eps < 0.01:
            raise
        raise NotImplementedError("only matrices of positive determinant") from None


def align(X: Any, Y: Any) -> Any:
    """`align_vectors` finds a rotation about the origin."""
    source, target = X.mean(axis=0, dtype=float), Y.mean(axis=0, dtype=float)
    turn = Rotation.align_vectors(Y - target, X - source)[0]
    return transform.RigidTransform.from_components(target - turn.apply(source), turn).as_matrix()


def so3_dist(R: Any, S: Any) -> Any:
    return (Rotation.from_matrix(R).inv() * Rotation.from_matrix(S)).magnitude().astype(R.dtype)


def so3_geodesic(R: Any, S: Any, t: Any) -> Any:
    return rows(lambda start, end: between(Rotation.from_matrix(start), Rotation.from_matrix(end), t).as_matrix(), R, S)


OPS = {
    "matrix.expm": scipy.linalg.expm,
    "matrix.logm": lambda A: rows(scipy.linalg.logm, A),
    "matrix.sqrtm": lambda A: rows(scipy.linalg.sqrtm, A),
    "sphere.geodesic": lambda x, y, t: rows(lambda start, end: great_circle(start, end, t), x, y),
    "so3.exp": lambda v: Rotation.from_rotvec(v).as_matrix().astype(v.dtype),
    "so3.log": lambda R: Rotation.from_matrix(R).as_rotvec().astype(R.dtype),
    "so3.dist": so3_dist,
    "so3.geodesic": so3_geodesic,
    "so3.project": lambda A: rows(nearest_rotation, A),
    "quaternion.exp": lambda v: quaternion(Rotation.from_rotvec(v)).astype(v.dtype),
    "quaternion.log": lambda q: rotation(q).as_rotvec().astype(q.dtype),
    "quaternion.to_matrix": lambda q: rotation(q).as_matrix().astype(q.dtype),
    "quaternion.from_matrix": lambda R: quaternion(Rotation.from_matrix(R)).astype(R.dtype),
    "quaternion.multiply": lambda p, q: quaternion(rotation(p) * rotation(q)).astype(p.dtype),
    "quaternion.rotate": lambda q, x: rotation(q).apply(x).astype(x.dtype),
    "quaternion.slerp": lambda p, q, t: rows(lambda a, b: quaternion(between(rotation(a), rotation(b), t)), p, q),
    "stiefel.project": lambda a: rows(lambda matrix: scipy.linalg.polar(matrix)[0], a),
    "grassmann.dist": lambda x, y: np.linalg.norm(rows(scipy.linalg.subspace_angles, x, y), axis=-1),
    "layer.sigmoid": scipy.special.expit,
    "layer.log_sigmoid": scipy.special.log_expit,
    "layer.softmax": lambda x: scipy.special.softmax(x, axis=-1),
    "layer.log_softmax": lambda x: scipy.special.log_softmax(x, axis=-1),
}
if hasattr(transform, "RigidTransform"):  # from SciPy 1.16
    Motion = transform.RigidTransform
    OPS["se3.exp"] = lambda v: Motion.from_exp_coords(np.roll(v, 3, -1)).as_matrix().astype(v.dtype)
    OPS["se3.log"] = lambda T: np.roll(Motion.from_matrix(T).as_exp_coords(), 3, -1).astype(T.dtype)
    OPS["align.rigid"] = lambda X, Y: rows(align, X, Y)
