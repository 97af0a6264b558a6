"""Kornia: the conversions of `kornia.geometry`, `Quaternion`, `So3` and `Se3`. Its conventions are ours."""

import torch
from kornia.geometry import conversions
from kornia.geometry.liegroup import Se3, So3
from kornia.geometry.quaternion import Quaternion
from kornia.metrics import angle_error_mat

FRAMEWORK = "torch"

OPS = {
    "so3.exp": conversions.axis_angle_to_rotation_matrix,
    "so3.log": conversions.rotation_matrix_to_axis_angle,
    "so3.dist": lambda R, S: torch.deg2rad(angle_error_mat(R, S)),
    "quaternion.exp": conversions.axis_angle_to_quaternion,
    "quaternion.log": conversions.quaternion_to_axis_angle,
    "quaternion.to_matrix": conversions.quaternion_to_rotation_matrix,
    "quaternion.from_matrix": conversions.rotation_matrix_to_quaternion,
    "quaternion.multiply": lambda p, q: (Quaternion(p) * Quaternion(q)).data,
    "quaternion.rotate": lambda q, x: So3(Quaternion(q)) * x,
    "quaternion.slerp": lambda p, q, t: Quaternion(p).slerp(Quaternion(q), t).data,
    "se3.exp": lambda v: Se3.exp(v).matrix(),
    "se3.log": lambda T: Se3.from_matrix(T).log(),
}
