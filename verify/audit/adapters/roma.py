"""RoMa. A quaternion has its scalar last."""

import roma
from roma import quat_wxyz_to_xyzw as theirs
from roma import quat_xyzw_to_wxyz as ours

FRAMEWORK = "torch"

OPS = {
    "so3.exp": roma.rotvec_to_rotmat,
    "so3.log": roma.rotmat_to_rotvec,
    "so3.dist": roma.rotmat_geodesic_distance,
    "so3.geodesic": roma.rotmat_slerp,
    "so3.project": roma.special_procrustes,
    "so3.from_6d": roma.special_gramschmidt,
    "quaternion.exp": lambda v: ours(roma.rotvec_to_unitquat(v)),
    "quaternion.log": lambda q: roma.unitquat_to_rotvec(theirs(q)),
    "quaternion.to_matrix": lambda q: roma.unitquat_to_rotmat(theirs(q)),
    "quaternion.from_matrix": lambda R: ours(roma.rotmat_to_unitquat(R)),
    "quaternion.multiply": lambda p, q: ours(roma.quat_product(theirs(p), theirs(q))),
    "quaternion.rotate": lambda q, x: roma.quat_action(theirs(q), x),
    "quaternion.slerp": lambda p, q, t: ours(roma.unitquat_slerp(theirs(p), theirs(q), t)),
    "align.rigid": lambda X, Y: roma.Rigid(*roma.rigid_points_registration(X, Y)).to_homogeneous(),
}
