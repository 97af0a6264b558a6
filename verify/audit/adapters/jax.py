"""JAX: the activations of `jax.nn`, Euclidean layers, matrix functions and rotations, with the scalar last."""

from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.linalg import expm, polar
from jax.scipy.spatial.transform import Rotation, Slerp

FRAMEWORK = "jax"


def conv1d(w: Any, b: Any, x: Any) -> Any:
    return jax.vmap(lambda row: jnp.convolve(w, row))(x) + b


def rotation(q: Any) -> Any:
    return Rotation.from_quat(jnp.roll(q, -1, -1))


def quaternion(rotations: Any) -> Any:
    return jnp.roll(rotations.as_quat(), 1, -1)


def slerp(p: Any, q: Any, t: Any) -> Any:
    def between(ends: Any) -> Any:
        return quaternion(Slerp.init(jnp.arange(2), rotation(ends))(t))

    return jax.vmap(between)(jnp.stack([p, q], axis=1))


OPS = {
    "matrix.expm": expm,
    "so3.exp": lambda v: Rotation.from_rotvec(v).as_matrix(),
    "so3.log": lambda R: Rotation.from_matrix(R).as_rotvec(),
    "so3.dist": lambda R, S: (Rotation.from_matrix(R).inv() * Rotation.from_matrix(S)).magnitude(),
    "quaternion.exp": lambda v: quaternion(Rotation.from_rotvec(v)),
    "quaternion.log": lambda q: rotation(q).as_rotvec(),
    "quaternion.to_matrix": lambda q: rotation(q).as_matrix(),
    "quaternion.from_matrix": lambda R: quaternion(Rotation.from_matrix(R)),
    "quaternion.multiply": lambda p, q: quaternion(rotation(p) * rotation(q)),
    "quaternion.rotate": lambda q, x: rotation(q).apply(x),
    "quaternion.slerp": slerp,
    "stiefel.project": jax.vmap(lambda a: polar(a, method="svd")[0]),
    "layer.relu": jax.nn.relu,
    "layer.leaky_relu": jax.nn.leaky_relu,
    "layer.elu": jax.nn.elu,
    "layer.selu": jax.nn.selu,
    "layer.softplus": jax.nn.softplus,
    "layer.softsign": jax.nn.soft_sign,
    "layer.sigmoid": jax.nn.sigmoid,
    "layer.log_sigmoid": jax.nn.log_sigmoid,
    "layer.tanh": jnp.tanh,
    "layer.gelu": lambda x: jax.nn.gelu(x, approximate=False),
    "layer.gelu_tanh": lambda x: jax.nn.gelu(x, approximate=True),
    "layer.silu": jax.nn.silu,
    "layer.mish": jax.nn.mish,
    "layer.hardtanh": jax.nn.hard_tanh,
    "layer.softmax": jax.nn.softmax,
    "layer.log_softmax": jax.nn.log_softmax,
    "layer.prelu": lambda a, x: jax.nn.leaky_relu(x, a),
    "layer.dense": lambda W, b, x: x @ W.T + b,
    "layer.conv1d": conv1d,
    "layer.residual": lambda U, b, V, x: x + jax.nn.relu(x @ U + b)[:, None] * V,
    "layer.exp_dense": lambda A, b, x: x @ expm(A).T + b,
}
