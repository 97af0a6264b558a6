"""Geomstats, on its NumPy backend. The base point comes last, the curvature is fixed, and `dim` is intrinsic."""

from functools import lru_cache
from typing import Any

import numpy as np
from geomstats.geometry.grassmannian import Grassmannian
from geomstats.geometry.hyperboloid import Hyperboloid
from geomstats.geometry.hypersphere import Hypersphere
from geomstats.geometry.poincare_ball import PoincareBall
from geomstats.geometry.spd_matrices import (
    SPDAffineMetric,
    SPDBuresWassersteinMetric,
    SPDLogEuclideanMetric,
    SPDMatrices,
)
from geomstats.geometry.special_euclidean import SpecialEuclidean
from geomstats.geometry.special_orthogonal import SpecialOrthogonal
from geomstats.geometry.stiefel import Stiefel

DTYPES = ["float64"]


def unit(space: Any, dimension: int, c: Any) -> Any:
    if c != 1 or dimension < 2:
        raise NotImplementedError("only curvature -1, from dimension 2")
    return space(dimension)


def ball(x: Any, c: Any) -> Any:
    return unit(PoincareBall, x.shape[-1], c).metric


def hyperboloid(x: Any, c: Any) -> Any:
    return unit(Hyperboloid, x.shape[-1] - 1, c).metric


def sphere(x: Any) -> Any:
    return Hypersphere(x.shape[-1] - 1).metric


@lru_cache
def equipped(size: int, metric: Any) -> Any:
    space = SPDMatrices(size, equip=False)
    space.equip_with_metric(metric)
    return space.metric


def spd(x: Any, metric: Any = SPDAffineMetric) -> Any:
    return equipped(x.shape[-1], metric)


def stiefel(x: Any) -> Any:
    return Stiefel(*x.shape[1:])


def grassmann(x: Any) -> Any:
    """Its points are projectors x xᵀ, and its tangents v xᵀ + x vᵀ, which are √2 times as long as v."""
    return Grassmannian(*x.shape[1:])


def projector(x: Any) -> Any:
    return x @ x.swapaxes(1, 2)


def projector_velocity(x: Any, v: Any) -> Any:
    return v @ x.swapaxes(1, 2) + x @ v.swapaxes(1, 2)


def grassmann_exp(x: Any, v: Any) -> Any:
    end = grassmann(x).metric.exp(projector_velocity(x, v), projector(x))
    return np.linalg.eigh(end)[1][..., -x.shape[2] :]


def se3_exp(v: Any) -> Any:
    """As vectors, a twist and a motion both have the rotation first."""
    return motions.matrix_from_vector(motions.exp_from_identity(np.roll(v, 3, -1)))


def se3_log(T: Any) -> Any:
    motion = np.hstack([rotations.rotation_vector_from_matrix(T[:, :3, :3]), T[:, :3, 3]])
    return np.roll(motions.log_from_identity(motion), 3, -1)


rotations = SpecialOrthogonal(3, point_type="vector")
rotation_matrices = SpecialOrthogonal(3)
motions = SpecialEuclidean(3, point_type="vector")
LOG_EUCLIDEAN = SPDLogEuclideanMetric
BURES = SPDBuresWassersteinMetric

OPS = {
    "poincare.exp": lambda x, v, c: ball(x, c).exp(v, x),
    "poincare.log": lambda x, y, c: ball(x, c).log(y, x),
    "poincare.dist": lambda x, y, c: ball(x, c).dist(x, y),
    "poincare.inner": lambda x, u, v, c: ball(x, c).inner_product(u, v, x),
    "poincare.add": lambda x, y, c: ball(x, c).mobius_add(x, y),
    "hyperboloid.exp": lambda x, v, c: hyperboloid(x, c).exp(v, x),
    "hyperboloid.log": lambda x, y, c: hyperboloid(x, c).log(y, x),
    "hyperboloid.dist": lambda x, y, c: hyperboloid(x, c).dist(x, y),
    "hyperboloid.inner": lambda x, u, v, c: hyperboloid(x, c).inner_product(u, v, x),
    "hyperboloid.transport": lambda x, y, v, c: hyperboloid(x, c).parallel_transport(v, x, end_point=y),
    "hyperboloid.to_ball": lambda x, c: unit(Hyperboloid, x.shape[-1] - 1, c).to_coordinates(x, "ball"),
    "hyperboloid.from_ball": lambda y, c: unit(PoincareBall, y.shape[-1], c).to_coordinates(y, "extrinsic"),
    "sphere.exp": lambda x, v: sphere(x).exp(v, x),
    "sphere.log": lambda x, y: sphere(x).log(y, x),
    "sphere.dist": lambda x, y: sphere(x).dist(x, y),
    "sphere.inner": lambda x, u, v: sphere(x).inner_product(u, v, x),
    "sphere.transport": lambda x, y, v: sphere(x).parallel_transport(v, x, end_point=y),
    "sphere.geodesic": lambda x, y, t: sphere(x).geodesic(x, y)(t[None])[:, 0],
    "spd.exp": lambda x, v: spd(x).exp(v, x),
    "spd.log": lambda x, y: spd(x).log(y, x),
    "spd.dist": lambda x, y: spd(x).dist(x, y),
    "spd.inner": lambda x, u, v: spd(x).inner_product(u, v, x),
    "spd.transport": lambda x, y, v: spd(x).parallel_transport(v, x, end_point=y),
    "spd.geodesic": lambda x, y, t: spd(x).geodesic(x, y)(t[None])[:, 0],
    "spd_log_euclidean.exp": lambda x, v: spd(x, LOG_EUCLIDEAN).exp(v, x),
    "spd_log_euclidean.log": lambda x, y: spd(x, LOG_EUCLIDEAN).log(y, x),
    "spd_log_euclidean.dist": lambda x, y: spd(x, LOG_EUCLIDEAN).dist(x, y),
    "spd_log_euclidean.inner": lambda x, u, v: spd(x, LOG_EUCLIDEAN).inner_product(u, v, x),
    "spd_log_euclidean.transport": lambda x, y, v: spd(x, LOG_EUCLIDEAN).parallel_transport(v, x, end_point=y),
    "spd_bures_wasserstein.exp": lambda x, v: spd(x, BURES).exp(v, x),
    "spd_bures_wasserstein.log": lambda x, y: spd(x, BURES).log(y, x),
    "spd_bures_wasserstein.dist": lambda x, y: spd(x, BURES).dist(x, y),
    "spd_bures_wasserstein.inner": lambda x, u, v: spd(x, BURES).inner_product(u, v, x),
    "so3.exp": rotations.matrix_from_rotation_vector,
    "so3.log": rotations.rotation_vector_from_matrix,
    "so3.dist": rotation_matrices.metric.dist,
    "so3.geodesic": lambda R, S, t: rotation_matrices.metric.geodesic(R, S)(t[None])[:, 0],
    "so3.project": rotation_matrices.projection,
    "quaternion.exp": rotations.quaternion_from_rotation_vector,
    "quaternion.log": rotations.rotation_vector_from_quaternion,
    "quaternion.to_matrix": rotations.matrix_from_quaternion,
    "quaternion.from_matrix": rotations.quaternion_from_matrix,
    "se3.exp": se3_exp,
    "se3.log": se3_log,
    "stiefel.exp": lambda x, v: stiefel(x).metric.exp(v, x),
    "stiefel.inner": lambda x, u, v: stiefel(x).metric.inner_product(u, v, x),
    "stiefel.tangent": lambda x, a: stiefel(x).to_tangent(a, x),
    "stiefel.project": lambda a: stiefel(a).projection(a),
    "grassmann.exp": grassmann_exp,
    "grassmann.log": lambda x, y: grassmann(x).metric.log(projector(y), projector(x)) @ x,
    "grassmann.dist": lambda x, y: grassmann(x).metric.dist(projector(x), projector(y)) / np.sqrt(2),
    "grassmann.tangent": lambda x, a: grassmann(x).to_tangent(projector_velocity(x, a), projector(x)) @ x,
}
