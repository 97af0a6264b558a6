"""Positive definite matrices under three metrics. Tangents and separations are drawn in the affine-invariant one."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from verify.audit.declaration import Geometry, Operation, T, W, riemannian, shared
from verify.audit.dtypes import Array, Dtype
from verify.audit.kinds import AnyScale, Argument, Base, Kind, Measured, norm
from verify.audit.regions import themes
from verify.audit.regions.region import (
    ENDPOINTS,
    Family,
    InputGenerator,
    Linear,
    Region,
    extreme_scale,
    tangent_regions,
    weight_regions,
)


def _whitened(base: Array, matrix: Array) -> Array:
    values, basis = np.linalg.eigh(base)
    root = basis / np.sqrt(np.maximum(values, 1e-18 * values[-1]))
    return np.asarray(root.T @ matrix @ root)


class Positive(AnyScale):
    def worst_moves(self, array: Array, base: Base, dtype: Dtype, reach: float) -> Iterator[tuple[Array, float]]:
        """Towards the singular matrices."""
        yield -self.spacing(array, dtype) * np.eye(len(array)), reach

    def measures(self, array: Array, base: Base) -> Measured:
        values = np.abs(np.linalg.eigvalsh(array))
        yield "condition", values.max() / values.min()
        yield "scale", values.min()
        yield "scale", values.max()
        yield "eigenvalue_gap", np.abs(np.diff(values) / values[1:]).min(initial=1.0)

    def separation(self, x: Array, y: Array, c: float) -> float:
        return norm(np.log(np.abs(np.linalg.eigvalsh(_whitened(x, y)))))

    def speed(self, tangent: Array, base: Base) -> float:
        return norm(_whitened(base.point, tangent))


class OnBaseScale(Kind):
    """A tangent, or a floor for eigenvalues: its unit is the size of the base point."""

    def length(self, array: Array, base: Base) -> float:
        return float(np.abs(base.point).max())


POSITIVE = Positive("positive definite matrix", 2, symmetric=True, distance="spd.dist", clamped="eigenvalue")
SYMMETRIC = OnBaseScale("symmetric matrix", 2, tangent=True, symmetric=True)


class SpdGenerator(InputGenerator):
    def new_basis(self) -> Array:
        return np.asarray(np.linalg.qr(self.random.standard_normal((self.size, self.size)))[0])

    def spread(self, condition: float, scale: float) -> Array:
        """Eigenvalues well apart, with this condition number and about this geometric mean."""
        steps = np.arange(self.size) + self.random.uniform(-0.2, 0.2, self.size)
        return np.asarray(scale * condition ** ((steps - steps.mean()) / (np.ptp(steps) or 1)))

    @cached_property
    def basis(self) -> Array:
        return np.eye(self.size) if self.p.get("diagonal") else self.new_basis()

    @cached_property
    def eigenvalues(self) -> Array:
        values = self.spread(self.p["condition"], self.p["scale"])
        if "gap" in self.p and self.size > 1:
            values[1] = values[0] * (1 + self.p["gap"])
        return values

    def step(self, length: float) -> Array:
        whitened = self.random.standard_normal((self.size, self.size))
        whitened = whitened + whitened.T
        root = self.basis * np.sqrt(self.eigenvalues)
        return root @ whitened @ root.T * (length / norm(whitened))

    def base(self) -> Array:
        return (self.basis * self.eigenvalues) @ self.basis.T

    def other(self) -> Array:
        if "separation" in self.p:
            return self.base() + self.step(self.p["separation"])
        if "multiple" in self.p:
            return np.asarray(self.base() * self.p["multiple"])
        basis = self.basis if self.p.get("commuting") else self.new_basis()
        values = self.spread(self.p["condition2"], self.p["scale"] * self.p["ratio"])
        return (basis * values[::-1]) @ basis.T

    def tangent(self) -> Array:
        return self.step(self.p["length"])

    def floor(self) -> Array:
        return np.array(self.p["floor"])


def regions(dtype: Dtype) -> list[Region]:
    extreme = extreme_scale(dtype)
    typical = {
        "condition": (3, 10),
        "condition2": (3, 10),
        "scale": (0.5, 2),
        "ratio": [(0.3, 0.6), (1.6, 3)],
        "length": (0.2, 0.9),
        "weight": (0.5, 1.2),
        "time": Linear(0.1, 0.9),
        "floor": [1e-4, (0.6, 1.2), (0.6, 1.2)],
    }
    pair, either, hard = ("other",), [False, True], (10, dtype.eps**-0.45 + 10)
    small = {"scale": [(1 / extreme, extreme**-0.25), (extreme**-0.25, 0.3)], "floor": (1 / extreme, 0.1)}
    large = {"scale": [(3, extreme**0.25), (extreme**0.25, extreme)]}
    identity = {"condition": 1.0, "diagonal": True, "scale": [1.0, 1.0, 3.0]}
    clustered = {"gap": (dtype.eps, 1e-2), "diagonal": either}
    conditioned = {"condition": (10, dtype.eps**-0.7 + 10)}
    return [
        Region("typical", themes.ORDINARY, "moderate matrices that do not commute", typical, sizes=(3, 2, 4)),
        Region("identity", themes.TIES, "the identity and its multiples", identity),
        Region("repeated", themes.TIES, "a repeated eigenvalue", {"gap": 0.0, "diagonal": either}),
        Region("clustered", themes.TIES, "eigenvalues down to an ulp apart", clustered),
        Region("proportional", themes.TIES, "one matrix a multiple of the other", {"multiple": [2.0, 0.3]}, pair),
        Region("commuting", themes.STRUCTURED, "matrices that commute", {"commuting": True, "diagonal": either}, pair),
        Region("coincident", themes.COINCIDENT, "equal matrices", {"separation": 0.0}, pair),
        Region("nearby", themes.SMALL, "matrices down to an ulp apart", {"separation": (dtype.eps, 0.1)}, pair),
        Region("ill-conditioned", themes.CONDITION, "condition numbers up to eps^-0.7", conditioned, effort=2),
        Region(
            "both-ill", themes.CONDITION, "two ill-conditioned matrices", {"condition": hard, "condition2": hard}, pair
        ),
        Region("small-scale", themes.SCALE, "very small eigenvalues", small, effort=1.3),
        Region("large-scale", themes.SCALE, "very large eigenvalues", large, effort=1.3),
        Region(
            "unequal-scale", themes.SCALE, "matrices of unlike size", {"ratio": (extreme**-0.3, extreme**0.3)}, pair
        ),
        *tangent_regions(dtype, longest=6 if dtype.name == "float16" else 20),
        *weight_regions(dtype),
        ENDPOINTS,
        Region("one-dimension", themes.SHAPE, "1×1 matrices", sizes=(1,), effort=0.6),
        Region("high-dimension", themes.SHAPE, "8×8 and 16×16 matrices", sizes=(8, 16), effort=0.6),
    ]


SPD = Family("positive definite matrices", SpdGenerator, regions, batches=4)


def _operations() -> Iterator[Operation]:
    x, y, a = Argument("x", POSITIVE, "base"), Argument("y", POSITIVE, "other"), Argument("A", POSITIVE, "base")
    floor = shared("floor", OnBaseScale("number", 0), "floor")
    for prefix in ("spd", "spd_log_euclidean", "spd_bures_wasserstein"):
        for operation in riemannian(prefix, SPD, POSITIVE, SYMMETRIC):
            # This one has no closed form.
            if operation.name != "spd_bures_wasserstein.transport":
                yield operation
        yield Operation(f"{prefix}.geodesic", (x, y, T), POSITIVE, SPD, "the point at time t from x to y")
    yield Operation("spd.bimap", (W, x), POSITIVE, SPD, "W x Wᵀ; W is (out, in)")
    yield Operation("spd.reeig", (x, floor), POSITIVE, SPD, "x with its eigenvalues raised to at least floor")
    yield Operation("spd.logeig", (x,), SYMMETRIC, SPD, "the logarithm of x, as a full matrix")
    yield Operation("matrix.logm", (a,), SYMMETRIC, SPD, "matrix logarithm")
    yield Operation("matrix.sqrtm", (a,), POSITIVE, SPD, "positive definite square root")


OPERATIONS = list(_operations())
GEOMETRIES = {
    "spd": Geometry("SPD matrices, affine-invariant", lambda n, c: np.eye(n), 2, sizes=range(1, 9)),
    "spd_log_euclidean": Geometry("SPD matrices, log-Euclidean", lambda n, c: np.eye(n), 2, sizes=range(1, 9)),
    "spd_bures_wasserstein": Geometry(
        "SPD matrices, Bures–Wasserstein", lambda n, c: np.eye(n), 0.45, sizes=range(1, 9)
    ),
}
