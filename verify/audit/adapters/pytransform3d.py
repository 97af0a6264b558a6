"""pytransform3d. A function takes one rotation a call, and a twist has its rotation first."""

from typing import Any

import numpy as np
from pytransform3d import rotations, transformations

DTYPES = ["float64"]


def rows(function: Any, *arguments: Any, **settings: Any) -> Any:
    return np.array([function(*(each[row] for each in arguments), **settings) for row in range(len(arguments[0]))])


def within_the_arc(t: Any) -> Any:
    if not 0 <= t <= 1:
        raise NotImplementedError("only t from 0 to 1")
    return t


OPS = {
    "so3.exp": lambda v: rows(rotations.matrix_from_compact_axis_angle, v),
    "so3.log": lambda R: rows(rotations.compact_axis_angle_from_matrix, R),
    "so3.geodesic": lambda R, S, t: rows(rotations.matrix_slerp, R, S, t=within_the_arc(t)),
    "so3.project": lambda A: rows(rotations.robust_polar_decomposition, A),
    "so3.from_6d": lambda A: rows(rotations.matrix_from_two_vectors, A[..., 0], A[..., 1]),
    "quaternion.exp": lambda v: rows(rotations.quaternion_from_compact_axis_angle, v),
    "quaternion.log": lambda q: rows(rotations.compact_axis_angle_from_quaternion, q),
    "quaternion.to_matrix": lambda q: rows(rotations.matrix_from_quaternion, q),
    "quaternion.from_matrix": lambda R: rows(rotations.quaternion_from_matrix, R),
    "quaternion.multiply": lambda p, q: rows(rotations.concatenate_quaternions, p, q),
    "quaternion.rotate": lambda q, x: rows(rotations.q_prod_vector, q, x),
    "quaternion.slerp": lambda p, q, t: rows(rotations.quaternion_slerp, p, q, t=within_the_arc(t), shortest_path=True),
    "se3.exp": lambda v: rows(transformations.transform_from_exponential_coordinates, np.roll(v, 3, -1)),
    "se3.log": lambda T: np.roll(rows(transformations.exponential_coordinates_from_transform, T), 3, -1),
}
