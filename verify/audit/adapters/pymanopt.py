"""Pymanopt. A manifold takes one point a call, and its `transport` is a vector transport, so it is left out.

So are `exp` and `inner_product` of `Stiefel`, whose metric is the Euclidean one.
"""

from typing import Any

import numpy as np
from pymanopt.manifolds import (
    Grassmann,
    PoincareBall,
    SpecialOrthogonalGroup,
    Sphere,
    Stiefel,
    SymmetricPositiveDefinite,
)

DTYPES = ["float64"]


def rows(manifold: Any, method: str, *arguments: Any, c: Any = 1) -> Any:
    if c != 1:
        raise NotImplementedError("only curvature -1")
    sizes = arguments[0].shape[-2 if manifold in (Grassmann, Stiefel) else -1 :]
    function = getattr(manifold(*sizes), method)
    return np.array([function(*(argument[row] for argument in arguments)) for row in range(len(arguments[0]))])


def so3_exp(v: Any) -> Any:
    identities = np.tile(np.eye(3), (len(v), 1, 1))
    return rows(SpecialOrthogonalGroup, "exp", identities, np.cross(identities, v[:, None]))


def so3_log(rotation: Any) -> Any:
    skew = rows(SpecialOrthogonalGroup, "log", np.tile(np.eye(3), (len(rotation), 1, 1)), rotation)
    return skew[:, [2, 0, 1], [1, 2, 0]]


OPS = {
    "poincare.exp": lambda x, v, c: rows(PoincareBall, "exp", x, v, c=c),
    "poincare.log": lambda x, y, c: rows(PoincareBall, "log", x, y, c=c),
    "poincare.dist": lambda x, y, c: rows(PoincareBall, "dist", x, y, c=c),
    "poincare.inner": lambda x, u, v, c: rows(PoincareBall, "inner_product", x, u, v, c=c),
    "poincare.add": lambda x, y, c: rows(PoincareBall, "mobius_addition", x, y, c=c),
    "sphere.exp": lambda x, v: rows(Sphere, "exp", x, v),
    "sphere.log": lambda x, y: rows(Sphere, "log", x, y),
    "sphere.dist": lambda x, y: rows(Sphere, "dist", x, y),
    "sphere.inner": lambda x, u, v: rows(Sphere, "inner_product", x, u, v),
    "spd.exp": lambda x, v: rows(SymmetricPositiveDefinite, "exp", x, v),
    "spd.log": lambda x, y: rows(SymmetricPositiveDefinite, "log", x, y),
    "spd.dist": lambda x, y: rows(SymmetricPositiveDefinite, "dist", x, y),
    "spd.inner": lambda x, u, v: rows(SymmetricPositiveDefinite, "inner_product", x, u, v),
    "so3.exp": so3_exp,
    "so3.log": so3_log,
    # Its metric is the Frobenius norm of a skew matrix, which holds the angle twice.
    "so3.dist": lambda R, S: rows(SpecialOrthogonalGroup, "dist", R, S) / np.sqrt(2),
    "stiefel.tangent": lambda x, a: rows(Stiefel, "projection", x, a),
    "grassmann.exp": lambda x, v: rows(Grassmann, "exp", x, v),
    "grassmann.log": lambda x, y: rows(Grassmann, "log", x, y),
    "grassmann.dist": lambda x, y: rows(Grassmann, "dist", x, y),
    "grassmann.tangent": lambda x, a: rows(Grassmann, "projection", x, a),
}
