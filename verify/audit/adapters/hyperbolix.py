"""Hyperbolix. The base point comes after the operand, and a manifold's methods take one point, so they are mapped."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from hyperbolix.manifolds import Hyperboloid, Poincare, isometry_mappings
from hyperbolix.nn_layers import HypLinearPoincare, HypLinearPoincarePP, HypRegressionPoincare

FRAMEWORK = "jax"
DTYPES = ["float64", "float32"]


def rows(function: Any, *arguments: Any) -> Any:
    """Every argument but the last, the curvature, has a batch axis."""
    return jax.vmap(function, in_axes=(0,) * (len(arguments) - 1) + (None,))(*arguments)


def loaded(layer_class: Any, kernel: Any, bias: Any) -> Any:
    outputs, inputs = kernel.shape
    layer = layer_class(Poincare(kernel.dtype), inputs, outputs, rngs=nnx.Rngs(0), param_dtype=kernel.dtype)
    layer.kernel[...], layer.bias[...] = kernel, bias
    return layer


def mlr(x: Any, p: Any, a: Any, c: Any) -> Any:
    """The layer transports its normal from the origin to p, and its logit is 2‖a‖ times the signed distance."""
    return loaded(HypRegressionPoincare, a[None], p[None])(x[None], c)[0, 0] / (2 * jnp.linalg.norm(a))


OPS = {
    "poincare.exp": lambda x, v, c: rows(Poincare(c.dtype).expmap, v, x, c),
    "poincare.log": lambda x, y, c: rows(Poincare(c.dtype).logmap, y, x, c),
    "poincare.dist": lambda x, y, c: rows(Poincare(c.dtype).dist, x, y, c),
    "poincare.inner": lambda x, u, v, c: rows(Poincare(c.dtype).tangent_inner, u, v, x, c),
    "poincare.transport": lambda x, y, v, c: rows(Poincare(c.dtype).ptransp, v, x, y, c),
    "poincare.exp0": lambda v, c: rows(Poincare(c.dtype).expmap_0, v, c),
    "poincare.log0": lambda y, c: rows(Poincare(c.dtype).logmap_0, y, c),
    "poincare.add": lambda x, y, c: rows(Poincare(c.dtype).addition, x, y, c),
    "poincare.linear": lambda W, b, x, c: loaded(HypLinearPoincare, W, b)(x, c),
    "poincare.fc": lambda Z, r, x, c: loaded(HypLinearPoincarePP, Z, r[:, None])(x, c),
    "poincare.mlr": lambda x, p, a, c: rows(mlr, x, p, a, c),
    "hyperboloid.exp": lambda x, v, c: rows(Hyperboloid(c.dtype).expmap, v, x, c),
    "hyperboloid.log": lambda x, y, c: rows(Hyperboloid(c.dtype).logmap, y, x, c),
    "hyperboloid.dist": lambda x, y, c: rows(Hyperboloid(c.dtype).dist, x, y, c),
    "hyperboloid.inner": lambda x, u, v, c: rows(Hyperboloid(c.dtype).tangent_inner, u, v, x, c),
    "hyperboloid.transport": lambda x, y, v, c: rows(Hyperboloid(c.dtype).ptransp, v, x, y, c),
    "hyperboloid.to_ball": lambda x, c: rows(isometry_mappings.hyperboloid_to_poincare, x, c),
    "hyperboloid.from_ball": lambda y, c: rows(isometry_mappings.poincare_to_hyperboloid, y, c),
}

# The documented projection keeps a point eps^0.75 inside the boundary, whatever the ball's radius.
CLAMPS = [
    {"ops": ["poincare.*", "hyperboloid.to_ball"], "dtype": "float32", "result": "gap", "min": (2**-23) ** 0.75},
    {"ops": ["poincare.*", "hyperboloid.to_ball"], "dtype": "float64", "result": "gap", "min": (2**-52) ** 0.75},
]
