"""Judging an answer where several are right: at a cut locus, or where any basis of a subspace will do."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np

from verify.audit.dtypes import Array

# error(got, right, *arguments) is how far `got` lies from the nearest right answer, of which `right` is one.
# A finding's script holds its source, so it may use NumPy and no other name of ours.
Error: TypeAlias = Callable[..., float]
# A result this far off is near no right answer, and could overflow in the attempt to measure it.
HOPELESS = 1e30


class Tie(NamedTuple):
    """`gap(*arguments)` is the relative distance to inputs with several right answers.

    `error` applies where rounding cannot tell the gap from 0, and also where it is below `reach`.
    """

    gap: Callable[..., float]
    error: Error
    reach: float = 0.0


def any_basis(got: Array, right: Array, *arguments: Array) -> float:
    """Any orthonormal basis of the same span is right. For a vector, that means either sign."""
    got, right = got.reshape(len(right), -1), right.reshape(len(right), -1)
    left, _, rest = np.linalg.svd(right.T @ got)
    return float(np.linalg.norm(got - right @ (left @ rest)))


def same_length(got: Array, right: Array, *arguments: Array) -> float:
    """Several geodesics are shortest. Their length is the one right distance, but it has a kink, and no derivative."""
    return float(np.linalg.norm(got - right))
