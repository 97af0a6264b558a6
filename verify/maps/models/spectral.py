"""Functions of symmetric matrices, as code writes them: Q f(Λ) Qᵀ from an eigendecomposition, and Cholesky's factor.

Eigenvectors are no function of their matrix, so they are an unknown layer. A product that pairs each with itself does
not depend on their choice. It becomes a `spectral` layer, and the unknown one is no longer needed.
"""

from contextlib import suppress
from typing import NamedTuple

import numpy as np

from verify.kernel.expressions import Expression, negate, substitute, variable
from verify.maps.models.builder import Builder, Signal, Spectrum, Unsupported, Wires
from verify.maps.models.pointwise import X

MAX_CHOLESKY = 5  # rows; the formula doubles in size with each


class _Scaled(NamedTuple):
    """These entries of eigenvectors, each times the `factors` at its eigenvalue."""

    vectors: Wires
    factors: tuple[Expression, ...] = ()


def mirrored(x: Signal, upper: bool) -> Signal:
    """The symmetric matrices that agree with these on one triangle, which is all that LAPACK reads."""
    lower = np.tri(x.shape[-1], dtype=bool)
    return Signal(np.where(lower.T if upper else lower, x.wires, x.wires.swapaxes(-1, -2)))


def function_of(builder: Builder, function: Expression, x: Signal) -> Signal:
    """The function on each eigenvalue of each matrix. The layer is defined for symmetric matrices only."""
    side = x.shape[-1]
    matrices = [
        builder.layer("spectral", [Signal(wires)], wires.shape, expression=function, base=np.eye(side)).wires
        for wires in x.wires.reshape(-1, side, side)
    ]
    return Signal(np.reshape(matrices, x.shape))


def eigendecomposition(builder: Builder, x: Signal, upper: bool) -> tuple[Signal, Signal]:
    matrices = mirrored(x, upper)
    values, vectors = (builder.unknown("aten.linalg_eigh", [x], shape) for shape in (x.shape[:-1], x.shape))
    builder.spectra[len(builder.layers)] = Spectrum(matrices.wires, values.wires)
    return values, vectors


def _eigenvalues(builder: Builder, vectors: Wires) -> Wires:
    """For each entry of an eigenvector, the wire of its eigenvalue."""
    value, places = builder.origin(vectors)
    matrices, values = builder.spectra[value]
    return np.broadcast_to(values[..., None, :], matrices.shape).ravel()[places]


def _times(builder: Builder, scaled: _Scaled, factor: Wires) -> _Scaled:
    """Each entry of the factor must be one and the same function of that entry's eigenvalue."""
    function: Expression = X
    value, places = builder.origin(factor)
    while value in builder.functions:
        source, step = builder.functions[value]
        function = substitute(function, {X: step})
        value, places = builder.origin(builder.starts[source] + places)
    if not np.array_equal(builder.starts[value] + places, _eigenvalues(builder, scaled.vectors)):
        raise Unsupported
    return _Scaled(scaled.vectors, (*scaled.factors, function))


def _diagonal(builder: Builder, matrices: Wires) -> Wires:
    side = matrices.shape[-1]
    if matrices.shape[-2] != side or not builder.is_zero(Signal(matrices[:, ~np.eye(side, dtype=bool)])):
        raise Unsupported
    return np.diagonal(matrices, axis1=1, axis2=2)


def _scaled(builder: Builder, wires: Wires) -> _Scaled:
    """Follows products, entry by entry or with a diagonal matrix, back to the eigenvectors."""
    value, places = builder.origin(wires)
    if value in builder.spectra:
        return _Scaled(builder.starts[value] + places)
    layer = builder.layers[value - 1]
    if value == 0 or layer.op not in ("multiply", "matmul"):
        raise Unsupported
    sources: list[Wires] = [np.arange(*builder.starts[source : source + 2]) for source in layer.sources]
    left, right = sources
    if layer.op == "multiply":
        with suppress(Unsupported):
            return _times(builder, _scaled(builder, left[places]), right[places])
        return _times(builder, _scaled(builder, right[places]), left[places])
    batch, rows, inner, columns = layer["shape"]
    left, right = left.reshape(batch, rows, inner), right.reshape(batch, inner, columns)
    try:
        vectors, factor = left, _diagonal(builder, right)[:, None, :]
    except Unsupported:
        vectors, factor = right, _diagonal(builder, left)[:, :, None]
    spread = np.broadcast_to(factor, vectors.shape)
    return _times(builder, _scaled(builder, vectors.ravel()[places]), spread.ravel()[places])


def recombined(builder: Builder, left: Signal, right: Signal) -> Signal:
    """The product Q f(Λ) · g(Λ) Qᵀ of two stacks of matrices; raises `Unsupported` if they are not of that form."""
    if not builder.spectra:
        raise Unsupported
    first, second = _scaled(builder, left.wires), _scaled(builder, right.wires.swapaxes(-1, -2))
    value, places = builder.origin(first.vectors)
    matrices, factors = builder.spectra[value].matrices, first.factors + second.factors
    is_whole = left.shape[-2:] == matrices.shape[-2:] and np.array_equal(places.ravel(), np.arange(matrices.size))
    if not (factors and is_whole and np.array_equal(first.vectors, second.vectors)):
        raise Unsupported
    function = factors[0] if len(factors) == 1 else ("*", *factors)
    builder.trained |= any(layer.trained for layer in builder.layers[value:])
    # A clamp on the eigenvalues is to be shown with its own line, and not with that of the product.
    steps = [builder.layers[k - 1] for k in builder.functions if k > value]
    line, builder.line = builder.line, steps[0].line if steps else builder.line
    found = function_of(builder, function, Signal(matrices.reshape(left.shape)))
    builder.line = line
    return found


def cholesky(builder: Builder, x: Signal, upper: bool) -> Signal:
    """L with L Lᵀ = X and a positive diagonal, as a formula."""
    side = x.shape[-1]
    if side > MAX_CHOLESKY or x.wires.size != side**2:
        raise Unsupported
    factor: dict[tuple[int, int], Expression] = {}
    for i, j in zip(*(axis.tolist() for axis in np.tril_indices(side)), strict=True):
        entry = variable(j * side + i if upper else i * side + j)
        rest: Expression = "+", entry, *(negate(("*", factor[i, k], factor[j, k])) for k in range(j))
        # Written with a negative power, the root is undefined at zero, where the factorisation fails.
        factor[i, j] = ("/", "1", ("^", rest, "-1/2")) if i == j else ("/", rest, factor[j, j])
    entries = [factor.get((j, i) if upper else (i, j), "0") for i in range(side) for j in range(side)]
    return builder.layer("formula", [x], x.shape, expressions=entries)
