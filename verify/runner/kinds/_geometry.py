"""Fields that the geometric kinds share."""

from fractions import Fraction

from verify.checks.geometry.spaces import MANIFOLDS, Space
from verify.maps.spec import Spec

MAX_SIZE = 64
MAX_MATRIX_SIZE = 8
MAX_SAMPLES = 1000
MAX_DIGITS = 500


def positive(spec: Spec, name: str, default: Fraction | int | None = None, *, high: int = 10**12) -> Fraction:
    value = spec.number(name) if default is None else spec.number(name, Fraction(default))
    if not Fraction(1, 10**12) <= value <= high:
        raise spec.error(name, f"expected a number from 1e-12 to {high:g}")
    return value


def read_manifold(spec: Spec) -> Space:
    name = spec.choice("manifold", MANIFOLDS)
    size = (
        1 if name == "circle" else spec.integer("size", 3, low=1, high=MAX_MATRIX_SIZE if "spd" in name else MAX_SIZE)
    )
    return Space(name, size, float(positive(spec, "c", 1)) if MANIFOLDS[name].has_curvature else 1.0)


def read_digits(spec: Spec, default: int) -> int:
    return spec.integer("digits", default, low=1, high=MAX_DIGITS)


def read_samples(spec: Spec, default: int = 12) -> int:
    return spec.integer("samples", default, low=1, high=MAX_SAMPLES)
