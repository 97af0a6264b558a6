"""Rigid motions of space: the similarities of scale 1. A twist is translation, then rotation."""

from verify.oracle import sim3, so3
from verify.oracle.arithmetic import ZERO, Matrix, Vector, of_length

__all__ = ["exp", "log"]


def exp(v: Vector) -> Matrix:
    """The matrix exponential of [[K, ρ], [0, 0]], for v = (ρ, ω) and K x = ω × x."""
    return sim3.exp([*of_length(v, 6, "a twist of a rigid motion"), ZERO])


def log(motion: Matrix) -> Vector:
    """The twist whose rotation is at most π."""
    linear, translation = sim3.parts(motion)
    rotation = so3.log(linear)
    return [*sim3.velocity(translation, rotation, ZERO), *rotation]
