"""Functions of a symmetric matrix, enclosed without any gap between its eigenvalues.

An untrusted eigensolver proposes a basis Q. The orthogonal polar factor U of Q is within ‖QᵀQ − I‖ of it, so balls
enclose U, and UᵀSU = Λ + E with Λ diagonal and ‖E‖_F bounded. For symmetric matrices and the Frobenius norm,
‖f(Λ + E) − f(Λ)‖ ≤ ‖E‖ max|f′|, the maximum taken over an interval that holds both spectra.
"""

from collections.abc import Callable
from dataclasses import dataclass
from operator import mul

from flint import acb_mat, arb, arb_mat, ctx

from verify.oracle.arithmetic import (
    ONE,
    ZERO,
    Vector,
    congruence,
    diagonal,
    identity,
    nonzero_gap,
    norm,
    positive,
    widened,
)

NOT_POSITIVE = "the matrix is not positive definite"


def cholesky(matrix: arb_mat, otherwise: str = NOT_POSITIVE) -> arb_mat:
    """The lower triangular L with L Lᵀ = matrix. NaN if the precision is too low to show positive definiteness."""
    size = matrix.nrows()
    lower: list[Vector] = []
    for row in matrix.tolist():
        new: Vector = []
        for entry, earlier in zip(row, lower, strict=False):
            new.append((entry - sum(map(mul, new, earlier), ZERO)) / earlier[-1])
        new.append(positive(row[len(new)] - sum(map(mul, new, new), ZERO), otherwise).sqrt())
        lower.append(new)
    return arb_mat([row + [ZERO] * (size - len(row)) for row in lower])


def inverse(matrix: arb_mat) -> arb_mat:
    """NaN if the precision is too low to show that the matrix is invertible."""
    return matrix.inv(nonstop=True)


@dataclass(frozen=True)
class Spectrum:
    """For some orthogonal U in `basis`, ‖UᵀSU − diag(values)‖_F ≤ error. The values are exact numbers."""

    basis: arb_mat
    values: Vector
    error: arb

    @property
    def eigenvalues(self) -> Vector:
        """Balls that hold the eigenvalues of S, one each, by Weyl's inequality."""
        ball = self.error.union(-self.error)
        return [value + ball for value in self.values]

    @property
    def highest(self) -> arb:
        """An upper bound for the spectra of S and of diag(values)."""
        return (max(self.values) + self.error).upper()

    def lowest_above(self, floor: int = 0) -> arb:
        """A positive lower bound for both spectra less `floor`; NaN if the precision is too low to find one."""
        return positive(min(self.values) - floor + self.error.union(-self.error), NOT_POSITIVE).lower()

    def apply(self, function: Callable[[arb], arb], slope: arb) -> arb_mat:
        """f(S), where `slope` bounds |f′| between the lowest and highest eigenvalue."""
        return congruence(self.basis, widened(diagonal([function(value) for value in self.values]), slope * self.error))

    def multiply(self, kernel: Callable[[arb, arb], arb], slope: arb, matrix: arb_mat) -> arb_mat:
        """K_S(matrix), where K_S multiplies entry (i, j) in the eigenbasis of S by kernel(λᵢ, λⱼ).

        `slope` is a Lipschitz constant of S ↦ K_S in Frobenius norms, between the lowest and highest eigenvalue.
        """
        rotated = congruence(self.basis.transpose(), matrix)
        for i, first in enumerate(self.values):
            for j, second in enumerate(self.values[: i + 1]):
                rotated[i, j] = rotated[j, i] = rotated[i, j] * kernel(first, second)
        return congruence(self.basis, widened(rotated, slope * self.error * norm(matrix)))

    def leading_vector(self, otherwise: str) -> Vector:
        """A unit eigenvector of the largest eigenvalue, which must be simple. Its sign is arbitrary.

        By Davis and Kahan, its angle with the basis vector has sine at most error/(gap − error).
        """
        *_, second, first = sorted(range(len(self.values)), key=self.values.__getitem__)
        gap = nonzero_gap(self.values[first] - self.values[second] + 2 * self.error.union(-self.error), otherwise)
        radius = 2 * self.error / gap
        return [self.basis[row, first] + radius.union(-radius) for row in range(len(self.values))]

    def exp(self) -> arb_mat:
        return self.apply(arb.exp, self.highest.exp())

    def log(self) -> arb_mat:
        return self.apply(arb.log, 1 / self.lowest_above())

    def power(self, exponent: arb) -> arb_mat:
        low, high = self.lowest_above(), self.highest
        slope = abs(exponent) * (low ** (exponent - 1)).max(high ** (exponent - 1))
        return self.apply(lambda value: value**exponent, slope)


def spectrum(matrix: arb_mat) -> Spectrum:
    """The spectrum of any symmetric matrix inside these balls."""
    size = matrix.nrows()
    if not norm(matrix).is_finite():
        return Spectrum(identity(size), [ONE] * size, arb.nan())
    guess = _eigenvectors(matrix.mid())
    defect = _orthogonality_defect(guess)
    if not defect < arb(2) ** (12 - ctx.prec):
        guess = _orthonormalised(guess)
        defect = _orthogonality_defect(guess)
    basis = widened(guess, defect)
    rotated = congruence(basis.transpose(), matrix)
    values = [rotated[index, index].mid() for index in range(size)]
    return Spectrum(basis, values, norm(rotated - diagonal(values)).abs_upper())


def polar_factor(matrix: arb_mat, otherwise: str) -> arb_mat:
    """A (AᵀA)^(−1/2): the nearest matrix with orthonormal columns, for an A whose columns are independent."""
    gram = matrix.transpose() * matrix
    if not positive(gram.det(), otherwise).is_finite():
        return matrix * arb.nan()
    return matrix * spectrum(gram).power(-ONE / 2)


def _orthogonality_defect(basis: arb_mat) -> arb:
    return norm(basis.transpose() * basis - identity(basis.nrows())).abs_upper()


def _eigenvectors(matrix: arb_mat) -> arb_mat:
    """Approximate eigenvectors as columns. Nothing is assumed of them."""
    # FLINT's solver is for general matrices, and returns nearly parallel vectors where rounding errors exceed the gaps
    # between eigenvalues. A slight slope on the diagonal opens the gaps.
    step = (norm(matrix) * arb(2) ** (4 - ctx.prec)).mid()
    tilted = (matrix + diagonal([step * index for index in range(matrix.nrows())])).mid()
    _, vectors = acb_mat(tilted).eig(right=True, algorithm="approx")
    # The real and imaginary parts of an eigenvector are eigenvectors, and a mixture is unlikely to vanish.
    return arb_mat(vectors.real + vectors.imag * 0.75).mid()


def _orthonormalised(basis: arb_mat) -> arb_mat:
    """Gram–Schmidt on the columns, twice each, on midpoints."""
    columns: list[arb_mat] = []
    for entries in basis.transpose().tolist():
        column = arb_mat([entries])
        for earlier in columns * 2:
            column = (column - earlier * (column * earlier.transpose())[0, 0]).mid()
        columns.append((column * (1 / norm(column))).mid())
    return arb_mat([column.entries() for column in columns]).transpose()
