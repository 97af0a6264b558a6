"""Solving, factorising and exponentiating stacks of matrices.

Where a factor is not unique, the recorded one guides the choice: each vector takes the recorded one's sign, and a basis
is completed with the recorded vectors. At a repeated eigenvalue the replay gives an exact decomposition of a matrix
within the working precision of the true one. So V f(Λ) Vᵀ is right there however it is spelled, and the radii of the
eigenvalues carry the bound of `oracle/spectral.py` through f.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from flint import arb, arb_mat, ctx

from verify.oracle import spectral
from verify.oracle.arithmetic import ZERO, OutsideDomain, exponential, root
from verify.tape.balls import NAN, Array, as_matrix, balls, each, filled, floats, from_matrix, is_finite, matmul, order
from verify.tape.primitives.elementwise import Recorded, log, sign
from verify.tape.primitives.indexing import up_to_diagonal
from verify.tape.primitives.table import primitive

Later = Callable[[], Array]


def stacked(function: Callable[..., Sequence[object]], *stacks: Array) -> tuple[Array, ...]:
    """A function of single matrices, for each place of the stacks, which are broadcast together."""
    leading = np.broadcast_shapes(*(stack.shape[:-2] for stack in stacks))
    wide = [np.broadcast_to(stack, leading + stack.shape[-2:]) for stack in stacks]
    found = [function(*(stack[index] for stack in wide)) for index in np.ndindex(leading)]
    results = (np.stack(list(map(np.asarray, column))) for column in zip(*found, strict=True))
    return tuple(result.reshape(leading + result.shape[1:]) for result in results)


def _in_arb(function: Callable[..., arb_mat], *stacks: Array) -> Array:
    return stacked(lambda *matrices: [from_matrix(function(*map(as_matrix, matrices)))], *stacks)[0]


def _triangle(a: Array, upper: bool, unit: bool = False) -> Array:
    below, diagonal = up_to_diagonal(a, -1), np.eye(a.shape[-2], a.shape[-1])
    above = ~up_to_diagonal(a, 0)
    strict, with_diagonal = (above, ~below) if upper else (below, ~above)
    return np.where(strict if unit else with_diagonal, a, balls(diagonal))


def _symmetric(a: Array, upper: bool) -> Array:
    """Both frameworks read one triangle alone."""
    return np.where(np.tri(a.shape[-1], dtype=bool) != upper, a, a.mT)


def solve(a: Array, b: Array, left: bool = True) -> Array:
    """X with A X = B, or X A = B."""
    return _in_arb(lambda a, b: a.solve(b, nonstop=True), a, b) if left else solve(a.mT, b.mT).mT


def _no_error(recorded: Array) -> Array:
    return np.zeros_like(recorded)


def _lu(a: Array) -> tuple[Array, Array, Array]:
    """L and U in one matrix, the row exchanged at each step, and the order of the rows. Any large pivot is right."""
    a, pivots, rows = a.copy(), [], np.arange(len(a))
    for k in range(min(a.shape)):
        pivot = k + int(np.argmax(np.abs(floats(a[k:, k]))))
        a[[k, pivot]], rows[[k, pivot]] = a[[pivot, k]], rows[[pivot, k]]
        pivots.append(pivot)
        if order(a[k, k]):
            a[k + 1 :, k] /= a[k, k]
            a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return a, np.array(pivots), rows


def _factors(a: Array, guide: Array) -> tuple[Later, Later]:
    """As torch keeps them for the backward pass: of A or of Aᵀ, as the guide shows, and with pivots counted from 1."""

    @cache
    def found() -> tuple[Array, ...]:
        candidates = [stacked(_lu, each) for each in (a, a.mT) if each.shape == guide.shape]
        return min(candidates, key=lambda factors: np.abs(floats(factors[0]) - guide).max())

    return lambda: found()[0], lambda: found()[1] + 1


primitive(jax="lu")(lambda a, /: stacked(_lu, a))
primitive("linalg_lu_factor_ex")(lambda a, pivot, /, recorded: (*_factors(a, recorded[0]), _no_error(recorded[2])))
primitive("linalg_inv_ex")(lambda a, /, recorded: (_in_arb(spectral.inverse, a), _no_error(recorded[1])))
primitive("linalg_matrix_exp")(lambda a, /: _in_arb(exponential, a))


@primitive("linalg_lu")
def lu(a: Array, /, pivot: bool) -> tuple[Array, Array, Array]:
    """P, L and U, with A = P L U."""
    factors, _, rows = stacked(_lu, a)
    size, permutation = min(a.shape[-2:]), np.eye(a.shape[-2])[rows].mT
    return permutation, _triangle(factors, False, True)[..., :size], _triangle(factors, True)[..., :size, :]


@primitive("_linalg_solve_ex")
def linear_solve(a: Array, b: Array, /, left: bool, recorded: Recorded) -> tuple[Array | Later, ...]:
    are_vectors = b.ndim == 1 or b.shape == a.shape[:-1]
    return solve(a, b[..., None] if are_vectors else b, left), *_factors(a, recorded[1]), _no_error(recorded[3])


@primitive("linalg_lu_solve")
def lu_solve(factors: Array, pivots: Array, b: Array, /, left: bool, adjoint: bool) -> Array:
    def original(factors: Array, pivots: Array) -> list[Array]:
        a = matmul(_triangle(factors, False, True), _triangle(factors, True))
        for k, pivot in reversed(list(enumerate(pivots[0] - 1))):
            a[[k, pivot]] = a[[pivot, k]]
        return [a]

    (a,) = stacked(original, factors, pivots[..., None, :])
    return solve(a.mT if adjoint else a, b, left)


@primitive("linalg_solve_triangular")
def solve_triangular(a: Array, b: Array, /, upper: bool, left: bool, unitriangular: bool) -> Array:
    return solve(_triangle(a, upper, unitriangular), b, left)


@primitive("triangular_solve")
def triangular_solve(b: Array, a: Array, /, upper: bool, transpose: bool, unitriangular: bool) -> tuple[Array, Array]:
    solution = solve_triangular(a.mT if transpose else a, b, upper != transpose, True, unitriangular)
    return solution, np.broadcast_to(a, solution.shape[:-2] + a.shape[-2:])


@primitive(jax="triangular_solve")
def solve_either_side(
    a: Array, b: Array, /, left_side: bool, lower: bool, transpose_a: bool, conjugate_a: bool, unit_diagonal: bool
) -> Array:
    return solve_triangular(a.mT if transpose_a else a, b, lower == transpose_a, left_side, unit_diagonal)


@primitive("_linalg_det")
def determinant(a: Array, /, recorded: Recorded) -> tuple[Array, Later, Later]:
    return stacked(lambda a: [as_matrix(a).det()], a)[0], *_factors(a, recorded[1])


@primitive("_linalg_slogdet")
def log_determinant(a: Array, /, recorded: Recorded) -> tuple[Array | Later, ...]:
    found, *factors = determinant(a, recorded[1:])
    return lambda: each(sign, found), each(lambda x: log(abs(x)), found), *factors


@primitive(jax="cholesky")
def cholesky(a: Array, /) -> Array:
    def factor(matrix: arb_mat) -> arb_mat:
        try:
            return spectral.cholesky(matrix)
        except OutsideDomain:
            return matrix * NAN

    return _in_arb(factor, a)


@primitive("linalg_cholesky_ex")
def cholesky_or_error(a: Array, /, upper: bool, recorded: Recorded) -> tuple[Array, Later]:
    lower = cholesky(a.mT if upper else a)

    def error() -> Array:
        if not is_finite(lower):
            raise OutsideDomain("the matrix is not positive definite")
        return _no_error(recorded[1])

    return lower.mT if upper else lower, error


@primitive("cholesky_solve")
def cholesky_solve(b: Array, factor: Array, /, upper: bool) -> Array:
    lower = _triangle(factor.mT if upper else factor, False)
    return solve(lower.mT, solve(lower, b))


primitive("cholesky")(lambda a, /, upper: cholesky(a.mT).mT if upper else cholesky(a))
primitive("cholesky_inverse")(lambda factor, /, upper: cholesky_solve(balls(np.eye(factor.shape[-1])), factor, upper))


def _aligned(columns: Array, guide: Array) -> Array:
    """For each column, the sign that turns it towards the guide's."""
    return balls(np.where((floats(columns) * guide).sum(axis=0) < 0, -1, 1))


def _orthonormal(columns: Array, guide: Array) -> Array:
    """Gram–Schmidt, for as many columns as the guide has. It stands in for a column that is missing or dependent."""
    basis = filled((len(guide), 0))
    for index in range(guide.shape[1]):
        for column in (*columns.T[index : index + 1], *balls(guide.T[index:]), *balls(np.eye(len(guide)))):
            rest = column[:, None] - matmul(basis, matmul(basis.T, column[:, None]))
            length = root(matmul(rest.T, rest)[0, 0])
            if order(length * length):
                basis = np.hstack([basis, rest / length])
                break
    return basis


def _eigenpairs(a: Array) -> tuple[Array, Array]:
    """In ascending order. By Davis and Kahan, the span of a cluster is within 2·error/gap of the true one."""
    found = spectral.spectrum(as_matrix(a))
    ascending = sorted(range(len(a)), key=found.values.__getitem__)
    vectors, cluster = from_matrix(found.basis), found.error * arb(2) ** (ctx.prec // 2)
    for index, value in enumerate(found.values):
        gaps = [gap for other in found.values if (gap := abs(value - other).lower()) > cluster]
        radius = 2 * found.error / min(gaps) if gaps else found.error * ZERO
        vectors[:, index] += radius.union(-radius)
    return np.array(found.eigenvalues, dtype=object)[ascending], vectors[:, ascending]


def _eigh(a: Array, guide: Array) -> tuple[Array, Array]:
    values, vectors = _eigenpairs(a)
    return values, vectors * _aligned(vectors, guide)


@primitive("_linalg_eigh")
def eigh(a: Array, /, UPLO: str, compute_v: bool, recorded: Recorded) -> tuple[Array, ...]:
    return stacked(_eigh, _symmetric(a, UPLO.upper() == "U"), recorded[1] if compute_v else np.zeros(a.shape))


@primitive(jax="eigh")
def eigh_vectors_first(a: Array, /, lower: bool, sort_eigenvalues: bool, recorded: Recorded) -> tuple[Array, ...]:
    return stacked(_eigh, _symmetric(a, not lower), recorded[0])[::-1]


def _right_vectors(a: Array) -> tuple[Array, Array]:
    """The singular values of a tall matrix, in descending order, and V."""
    squares, vectors = _eigenpairs(matmul(a.T, a))
    return each(root, squares[::-1]), vectors[:, ::-1]


def _svd(a: Array, left_guide: Array, right_guide: Array) -> tuple[Array, Array, Array]:
    if len(a) < a.shape[1]:
        left, values, right = _svd(a.T, right_guide.T, left_guide.T)
        return right.T, values, left.T
    values, right = _right_vectors(a)
    right = right * _aligned(right, right_guide.T)
    return _orthonormal(matmul(a, right), left_guide), values, right.T


def singular_values(a: Array) -> Array:
    return stacked(_right_vectors, a if a.shape[-2] >= a.shape[-1] else a.mT)[0]


@primitive("_linalg_svd")
def svd(a: Array, /, full_matrices: bool, compute_uv: bool, recorded: Recorded) -> tuple[Array | None, ...]:
    return stacked(_svd, a, recorded[0], recorded[2]) if compute_uv else (None, singular_values(a))


@primitive(jax="svd")
def svd_values_first(a: Array, /, full_matrices: bool, compute_uv: bool, recorded: Recorded) -> tuple[Array, ...]:
    if not compute_uv:
        return (singular_values(a),)
    left, values, right = stacked(_svd, a, *recorded[1:])
    return values, left, right


@primitive("linalg_pinv")
def pseudoinverse(a: Array, /, hermitian: bool) -> Array:
    """Of a matrix of full rank. Nearer to a singular one than torch's cut-off, an ulp changes it wholly."""
    a = _symmetric(a, False) if hermitian else a
    if a.shape[-2] < a.shape[-1]:
        return pseudoinverse(a.mT, False).mT
    return _in_arb(lambda a: (a.transpose() * a).solve(a.transpose(), nonstop=True), a)


def _qr(a: Array, guide: Array) -> tuple[Array, Array]:
    basis = _orthonormal(a, guide)
    basis = basis * _aligned(basis, guide)
    return basis, _triangle(matmul(basis.T, a), True)


@primitive("linalg_qr", "qr")
def qr(
    a: Array, /, recorded: Recorded, mode: str = "", full_matrices: bool = False, pivoting: bool = False
) -> tuple[Array, ...]:
    if mode == "r" or pivoting:
        raise NotImplementedError
    return stacked(_qr, a, recorded[0])


# Their results depend on the guide.
GUIDED = frozenset({"aten::_linalg_eigh", "aten::_linalg_svd", "aten::linalg_qr", "jax::eigh", "jax::svd", "jax::qr"})
