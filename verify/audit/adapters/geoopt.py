"""geoopt. `Stereographic(-c)` is the ball with a literal curvature; `Lorentz(k)` has curvature -1/k."""

from typing import Any

import geoopt

FRAMEWORK = "torch"


def with_k(manifold: Any, k: Any) -> Any:
    """The constructors detach the curvature and `PoincareBall` rounds it through softplus, so set it afterwards."""
    vars(manifold)["k"] = k
    return manifold


def ball(c: Any) -> Any:
    return with_k(stereographic, -c)


def signed(k: Any) -> Any:
    return with_k(stereographic, k)


def lorentz(c: Any) -> Any:
    return with_k(hyperboloid, 1 / c)


stereographic = geoopt.Stereographic()
hyperboloid = geoopt.Lorentz()
sphere = geoopt.Sphere()
stiefel = geoopt.Stiefel()
spd = geoopt.SymmetricPositiveDefinite()

# The sphere's `transp` is a projection, and the maps between the models use the unit ball whatever k is.
OPS = {
    "poincare.exp": lambda x, v, c: ball(c).expmap(x, v),
    "poincare.log": lambda x, y, c: ball(c).logmap(x, y),
    "poincare.dist": lambda x, y, c: ball(c).dist(x, y),
    "poincare.inner": lambda x, u, v, c: ball(c).inner(x, u, v),
    "poincare.transport": lambda x, y, v, c: ball(c).transp(x, y, v),
    "poincare.exp0": lambda v, c: ball(c).expmap0(v),
    "poincare.log0": lambda y, c: ball(c).logmap0(y),
    "poincare.add": lambda x, y, c: ball(c).mobius_add(x, y),
    "poincare.matvec": lambda W, x, c: ball(c).mobius_matvec(W, x),
    "poincare.linear": lambda W, b, x, c: ball(c).mobius_add(ball(c).mobius_matvec(W, x), b),
    "poincare.mlr": lambda x, p, a, c: ball(c).dist2plane(x, p, a, signed=True),
    "stereographic.exp": lambda x, v, k: signed(k).expmap(x, v),
    "stereographic.log": lambda x, y, k: signed(k).logmap(x, y),
    "stereographic.dist": lambda x, y, k: signed(k).dist(x, y),
    "stereographic.inner": lambda x, u, v, k: signed(k).inner(x, u, v),
    "stereographic.transport": lambda x, y, v, k: signed(k).transp(x, y, v),
    "stereographic.add": lambda x, y, k: signed(k).mobius_add(x, y),
    "hyperboloid.exp": lambda x, v, c: lorentz(c).expmap(x, v),
    "hyperboloid.log": lambda x, y, c: lorentz(c).logmap(x, y),
    "hyperboloid.dist": lambda x, y, c: lorentz(c).dist(x, y),
    "hyperboloid.inner": lambda x, u, v, c: lorentz(c).inner(x, u, v),
    "hyperboloid.transport": lambda x, y, v, c: lorentz(c).transp(x, y, v),
    "hyperboloid.to_ball": lambda x, c: geoopt.manifolds.lorentz.math.lorentz_to_poincare(x, 1 / c) / c.sqrt(),
    "hyperboloid.from_ball": lambda y, c: geoopt.manifolds.lorentz.math.poincare_to_lorentz(y * c.sqrt(), 1 / c),
    "sphere.exp": sphere.expmap,
    "sphere.log": sphere.logmap,
    "sphere.dist": sphere.dist,
    "sphere.inner": sphere.inner,
    "stiefel.exp": stiefel.expmap,
    "stiefel.inner": stiefel.inner,
    "stiefel.tangent": stiefel.proju,
    "stiefel.project": stiefel.projx,
    "spd.exp": spd.expmap,
    "spd.log": spd.logmap,
    "spd.dist": spd.dist,
    "spd.inner": spd.inner,
    "spd.transport": spd.transp,
    "matrix.logm": geoopt.linalg.sym_logm,
    "matrix.sqrtm": geoopt.linalg.sym_sqrtm,
}

# The projection that `project=True` documents.
BALLS = ["poincare.*", "stereographic.*"]
CLAMPS = [
    {"ops": BALLS, "dtype": "float32", "result": "radius", "max": 1 - 4e-3},
    {"ops": BALLS, "dtype": ["float64", "float16", "bfloat16"], "result": "radius", "max": 1 - 1e-5},
]
