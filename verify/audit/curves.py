"""The curves along which derivatives are compared.

Off a manifold every library extends its formulas in its own way, so only derivatives along the manifold can be
judged. A curve a + t·velocity + t²/2·acceleration stays on the manifold to second order.
"""

from dataclasses import dataclass

import numpy as np

from verify.audit.declaration import Operation
from verify.audit.dtypes import Array
from verify.audit.kinds import Arguments, Base, Kind, base_of, curvature, pattern


@dataclass(frozen=True)
class Curve:
    velocity: Arguments
    acceleration: Arguments


def cotangent(operation: Operation, shape: tuple[int, ...]) -> Array:
    """The weights w of the sum Σ w·f whose derivatives are compared, for a result of this shape.

    Where any basis y of a span is right, its derivative is the library's own choice, so f stands for y yᵀ.
    """
    if operation.result.any_basis:
        return pattern((shape[0], shape[0]), True, 0)
    return pattern(shape, operation.result.symmetric, 0) if shape else np.array(1.0)


def natural_length(operation: Operation, arguments: Arguments, index: int) -> float:
    """A power of two: how far the argument must move for the result to change by about its own size."""
    length = operation.signature[index].kind.length(arguments[index], base_of(operation.signature, arguments))
    return float(np.ldexp(0.5, np.frexp(length)[1]))


def _constrain(operation: Operation, arguments: Arguments, velocity: Arguments) -> Curve:
    """Each argument is kept on its manifold. A tangent follows the first argument, which is its base point."""
    signature = operation.signature
    c_velocity = float(velocity[-1]) if signature[-1].kind is Kind.CURVATURE else 0.0
    base = Base(arguments[0], curvature(signature, arguments), c_velocity=c_velocity)
    first = signature[0].kind.constrain(arguments[0], velocity[0], base)
    base = base._replace(velocity=first[0], acceleration=first[1])
    others = zip(signature[1:], arguments[1:], velocity[1:], strict=True)
    return Curve(*zip(first, *(each.kind.constrain(array, e, base) for each, array, e in others), strict=True))


def curves(operation: Operation, arguments: Arguments, order: int, moving: tuple[int, ...]) -> list[list[Curve]]:
    """Groups of curves that are judged together: for a gradient one group per argument, for a Hessian one in all."""
    kinds = [argument.kind for argument in operation.signature]
    lengths = {index: natural_length(operation, arguments, index) for index in moving}

    def curve(parts: dict[int, Array]) -> Curve:
        velocity = tuple(
            parts[index] * lengths[index] if index in parts else np.zeros_like(array)
            for index, array in enumerate(arguments)
        )
        return _constrain(operation, arguments, velocity)

    if order == 1:
        return [[curve({index: e}) for e in kinds[index].directions(arguments[index])] for index in moving]
    movers = [index for index in moving if index in operation.batched], moving
    return [
        [
            curve({index: kinds[index].mixed(arguments[index], 10 * number + index) for index in indices})
            for number, indices in enumerate(movers, 1)
        ]
    ]
