"""Decompositions of stacks of matrices, in which one bad matrix gives NaN and spoils no other."""

from dataclasses import dataclass

import numpy as np

from verify.reference.arrays import Array, norm


def symmetric(x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"expected square matrices, not an array of shape {x.shape}")
    return np.where(x == x.mT, x, x / 2 + x.mT / 2)


def congruence(outer: Array, middle: Array) -> Array:
    """outer · middle · outerᵀ, exactly symmetric."""
    return symmetric(outer @ middle @ outer.mT)


def compose(basis: Array, values: Array) -> Array:
    """basis · diag(values) · basisᵀ, exactly symmetric."""
    return symmetric((basis * values[..., None, :]) @ basis.mT)


def frobenius_norm(x: Array) -> Array:
    return norm(norm(x)[..., 0])[..., 0]


def _finite(x: Array) -> tuple[Array, Array]:
    """The stack with non-finite matrices zeroed, since LAPACK refuses them, and a factor that is NaN for those."""
    good = np.isfinite(x).all(axis=(-2, -1), keepdims=True)
    return np.where(good, x, 0), np.where(good, 1, np.nan)[..., 0]


def eigh(x: Array) -> tuple[Array, Array]:
    """Ascending eigenvalues, and eigenvectors as columns, of the symmetric part."""
    clean, mask = _finite(symmetric(x))
    values, vectors = np.linalg.eigh(clean)
    return values * mask, vectors


def svd(x: Array) -> tuple[Array, Array, Array]:
    """U, σ and V with x = U diag(σ) Vᵀ, and as many columns each as the shorter side of x."""
    clean, mask = _finite(x)
    left, values, right = np.linalg.svd(clean, full_matrices=False)
    return left * mask[..., None], values * mask, right.mT


@dataclass(frozen=True)
class Positive:
    """A positive definite matrix by its eigenvalues, NaN if one is not positive, and its eigenvectors."""

    values: Array
    vectors: Array

    @classmethod
    def of(cls, x: Array) -> "Positive":
        values, vectors = eigh(x)
        return cls(np.where(values[..., :1] > 0, values, np.nan), vectors)

    @property
    def factor(self) -> Array:
        """An L with L Lᵀ = x."""
        return np.asarray(self.vectors * np.sqrt(self.values)[..., None, :])

    @property
    def whitener(self) -> Array:
        """L⁻¹."""
        return np.asarray(self.vectors.mT / np.sqrt(self.values)[..., None])

    def rotated(self, v: Array) -> Array:
        """The symmetric part of v, in the eigenbasis."""
        return congruence(self.vectors.mT, symmetric(v))
