"""SPD Learn. Its log-Euclidean tangents are in log coordinates, so its own Fréchet derivatives convert them."""

from typing import Any

from spd_learn import functional, modules

FRAMEWORK = "torch"


def bimap(W: Any) -> Any:
    """`BiMap` computes WᵀXW, and pads its input when asked to widen it."""
    outputs, inputs = W.shape
    if outputs > inputs:
        raise NotImplementedError("a widening BiMap is another map")
    return modules.BiMap(inputs, outputs, parametrized=False), {"weight": W.T[None]}


def log_euclidean_exp(x: Any, v: Any) -> Any:
    return functional.exp_map_lem(x, functional.frechet_derivative_log(x, v))


def log_euclidean_log(x: Any, y: Any) -> Any:
    return functional.frechet_derivative_exp(functional.matrix_log.apply(x), functional.log_map_lem(x, y))


OPS = {
    "spd.exp": functional.exp_map_airm,
    "spd.log": functional.log_map_airm,
    "spd.dist": functional.airm_distance,
    "spd.transport": lambda x, y, v: functional.parallel_transport_airm(v, x, y),
    "spd.geodesic": lambda x, y, t: functional.airm_geodesic(x, y, t.item()),
    "spd.reeig": lambda x, floor: modules.ReEig(floor.item(), dtype=x.dtype)(x),
    "spd.logeig": lambda x: modules.LogEig(upper=False, flatten=False)(x),
    "spd_log_euclidean.exp": log_euclidean_exp,
    "spd_log_euclidean.log": log_euclidean_log,
    "spd_log_euclidean.dist": functional.log_euclidean_distance,
    "spd_log_euclidean.transport": lambda x, y, v: functional.parallel_transport_lem(v, x, y),
    "spd_log_euclidean.geodesic": lambda x, y, t: functional.log_euclidean_geodesic(x, y, t.item()),
    "spd_bures_wasserstein.dist": functional.bures_wasserstein_distance,
    "spd_bures_wasserstein.geodesic": lambda x, y, t: functional.bures_wasserstein_geodesic(x, y, t.item()),
    "matrix.logm": functional.matrix_log.apply,
    "matrix.sqrtm": functional.matrix_sqrt.apply,
}
LAYERS = {"spd.bimap": bimap}

# The floors of the logarithm and the square root, which `NumericalConfig` documents as 100 eps.
FLOORED = ["spd.logeig", "matrix.logm", "matrix.sqrtm"]
CLAMPS = [
    {"ops": FLOORED, "dtype": "float32", "inputs": "eigenvalue", "min": 100 * 2**-23},
    {"ops": FLOORED, "dtype": "float64", "inputs": "eigenvalue", "min": 100 * 2**-52},
]
