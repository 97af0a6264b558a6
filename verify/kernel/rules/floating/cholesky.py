"""Singular values of a large float matrix, bounded by a Cholesky factorisation that runs to its end."""

from flint import fmpq

from verify.kernel.core import Context, Evidence, Statement, proves
from verify.kernel.graph import read_map_and_box
from verify.kernel.layers.claims import LIPSCHITZ, STABLE
from verify.kernel.layers.linear import matrix_of
from verify.kernel.rejection import Rejected, require
from verify.kernel.rules.networks.stability import read_bound

ROUNDING = (
    "IEEE 754 double precision in NumPy's matrix product and Cholesky factorisation, "
    "with the classical rounding bounds (docs/rules/stability.md)"
)
MAX_COLUMNS = 2**13


def margin(rows: int, columns: int, trace: float, square: float) -> float:
    """Twice what rounding can move an eigenvalue of ±(WᵀW - s²I), given the computed trace of WᵀW and s²."""
    return (rows + columns + 8) * 2.0**-52 * (trace + columns * square)


def _factorise(statement: Statement, context: Context, sign: int) -> None:
    """Return only if sign·(WᵀW - bound² I) is positive definite."""
    import numpy as np

    graph, _ = read_map_and_box(statement, context)
    tensor, bound = matrix_of(graph, context), read_bound(statement)
    require(sign < 0 or tensor.shape[0] >= tensor.shape[1], "a wide matrix has no least singular value above zero")
    rows, columns = max(tensor.shape), min(tensor.shape)
    require(isinstance(tensor.content, bytes) and tensor.dtype in ("float32", "float64"), "expected a float matrix")
    require(columns <= MAX_COLUMNS and bool(fmpq(2) ** -200 <= bound <= 2**200), "the matrix or bound is out of range")
    context.spend((rows + columns) * columns * (columns + 400) // 20_000)
    weight = np.frombuffer(tensor.content, np.dtype(tensor.dtype).newbyteorder("<")).reshape(tensor.shape)  # type: ignore[arg-type]
    weight = (weight if len(weight) == rows else weight.T).astype(np.float64, copy=False)  # Wᵀ has the same norm
    with np.errstate(all="ignore"):
        form = weight.T @ weight
        trace, square = float(form.trace()), int((bound**2).p) / int((bound**2).q)
        require(trace <= 2.0**400, "the matrix is too large in norm")
        form[np.diag_indices(columns)] -= square + sign * margin(rows, columns, trace, square)
        try:
            factor = np.linalg.cholesky((form if sign > 0 else -form).T)
        except np.linalg.LinAlgError:
            raise Rejected("the Cholesky factorisation breaks down") from None
    require(bool(np.isfinite(factor.diagonal()).all()), "the Cholesky factorisation breaks down")
    context.cite(ROUNDING)


@proves("least-singular-value-in-floats", STABLE)
def least_singular_value_in_floats(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The floating-point twin of `least-singular-value`."""
    _factorise(statement, context, 1)


@proves("greatest-singular-value-in-floats", LIPSCHITZ)
def greatest_singular_value_in_floats(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The floating-point twin of `greatest-singular-value`."""
    _factorise(statement, context, -1)
