"""PyPose. An element of a group is stored as translation, quaternion with its scalar last, and scale.

PyPose's gradient of an element X is that in the twist ξ of Exp(ξ) X, padded with a zero. It is not the gradient in the
stored numbers, so it is converted wherever those enter or leave a group. Second derivatives are not judged there.
"""

from typing import Any

import pypose
import torch

FRAMEWORK = "torch"


class Converted(torch.autograd.Function):  # type: ignore[misc]
    """The identity, whose backward pass is `convert(x, gradient)`."""

    @staticmethod
    def forward(context: Any, x: Any, convert: Any) -> Any:
        context.x, context.convert = x.detach(), convert
        return x.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(context: Any, gradient: Any) -> Any:
        return context.convert(context.x, gradient), None


def in_stored_numbers(x: Any, gradient: Any) -> Any:
    """The twist (τ, φ, σ) moves the translation t by τ + φ × t + σ t, the quaternion q by φ q/2, the scale s by σ s."""
    if x.shape[-1] == 4:
        spin, axis, scalar = gradient[:, :3], x[:, :3], x[:, 3:]
        return 2 * torch.cat([scalar * spin + torch.linalg.cross(spin, axis), -(spin * axis).sum(1, keepdim=True)], 1)
    t, q, s, shift = x[:, :3], x[:, 3:7], x[:, 7:], gradient[:, :3]
    turn = in_stored_numbers(q, gradient[:, 3:6] - torch.linalg.cross(t, shift))
    return torch.cat([shift, turn, (gradient[:, 6:-1] - (shift * t).sum(1, keepdim=True)) / s], 1)


def in_twist(q: Any, gradient: Any) -> Any:
    """The reverse, for a quaternion."""
    axis, scalar = q[:, :3], q[:, 3:]
    spin = scalar * gradient[:, :3] + torch.linalg.cross(axis, gradient[:, :3]) - gradient[:, 3:] * axis
    return torch.cat([spin / 2, torch.zeros_like(scalar)], 1)


def entered(element: Any) -> Any:
    """For an element whose numbers were computed by ordinary operations, as `mat2SO3` does."""
    return pypose.LieTensor(Converted.apply(element.tensor(), in_stored_numbers), ltype=element.ltype)


def rotation(q: Any) -> Any:
    return entered(pypose.SO3(q.roll(-1, -1)))


def quaternion(element: Any) -> Any:
    return Converted.apply(element.tensor(), in_twist).roll(1, -1)


def from_matrix(convert: Any, matrix: Any) -> Any:
    """The check of orthogonality has a fixed tolerance, which a matrix in half precision cannot meet."""
    return entered(convert(matrix, check=False))


def dist(R: Any, S: Any) -> Any:
    return pypose.geodesic_loss(from_matrix(pypose.mat2SO3, R), from_matrix(pypose.mat2SO3, S), reduction="none")


def se3_exp(v: Any) -> Any:
    """A pose is read through `rotation` and `translation` here, and through `matrix` in the other operations."""
    motion = pypose.se3(v).Exp()
    top = torch.cat([motion.rotation().matrix(), motion.translation()[..., None]], 2)
    return torch.cat([top, top.new_tensor([0, 0, 0, 1]).expand(len(v), 1, 4)], 1)


OPS = {
    "so3.exp": lambda v: pypose.so3(v).Exp().matrix(),
    "so3.log": lambda R: from_matrix(pypose.mat2SO3, R).Log().tensor(),
    "so3.dist": dist,
    "quaternion.exp": lambda v: quaternion(pypose.so3(v).Exp()),
    "quaternion.log": lambda q: rotation(q).Log().tensor(),
    "quaternion.to_matrix": lambda q: rotation(q).matrix(),
    "quaternion.from_matrix": lambda R: pypose.mat2SO3(R, check=False).tensor().roll(1, -1),
    "quaternion.multiply": lambda p, q: quaternion(rotation(p) * rotation(q)),
    "quaternion.rotate": lambda q, x: rotation(q).Act(x),
    "se3.exp": se3_exp,
    "se3.log": lambda T: from_matrix(pypose.mat2SE3, T).Log().tensor(),
    "sim3.exp": lambda v: pypose.sim3(v).Exp().matrix(),
    "sim3.log": lambda T: from_matrix(pypose.mat2Sim3, T).Log().tensor(),
    "align.rigid": lambda X, Y: entered(pypose.svdtf(X, Y)).matrix(),
}
