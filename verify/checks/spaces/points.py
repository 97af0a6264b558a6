"""Points of a space: random ones in floats, to guess from, and short exact ones, for the kernel."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import islice, product

import numpy as np
from numpy.typing import NDArray

from verify.checks.identity import sample as sample_box
from verify.kernel.expressions import Expression
from verify.kernel.spaces.sets import Space, rotation
from verify.maps.numeric import Floats, evaluate, to_float

TOLERANCE = 1e-7
MAGNITUDES = (1e-6, 1e-3, 1e-1, 10, 1e2, 1e3, 1e6)
MAX_EXACT_POINTS = 400
MAX_EXACT_SIZE = 1100  # coordinates

Point = tuple[Expression, ...]


def radius_of(space: Space) -> float:
    return float(evaluate(space.radius, []))


def sample(space: Space, count: int, seed: int = 0) -> Floats:
    """Points in rows, of moderate size and away from the boundary."""
    generator = np.random.default_rng(seed)
    if space.kind == "box":
        return sample_box(list(space.sides) * (space.size // len(space.sides)), count, generator)
    x = generator.standard_normal((count, *space.shape))
    norms = np.linalg.norm(x.reshape(count, -1), axis=1, keepdims=True)
    match space.kind:
        case "ball":
            x *= radius_of(space) * generator.uniform(0.05, 0.95, (count, 1)) / norms
        case "sphere":
            x /= norms
        case "torus":
            x /= np.repeat(np.hypot(x[:, ::2], x[:, 1::2]), 2, axis=1)
        case "simplex":
            x = np.exp(x) / np.exp(x).sum(axis=1, keepdims=True)
        case "hyperboloid":
            x[:, 0] = np.sqrt(radius_of(space) ** 2 + np.sum(x[:, 1:] ** 2, axis=1))
        case "sym":
            x = (x + x.swapaxes(1, 2)) / np.sqrt(2 * space.shape[0])
        case "spd":
            x = x @ x.swapaxes(1, 2) / space.shape[0] + np.eye(space.shape[0]) / 4
        case "so" | "stiefel":
            x, triangle = np.linalg.qr(x)
            x *= np.sign(np.diagonal(triangle, axis1=1, axis2=2))[:, None]
            if space.kind == "so":
                x[:, :, 0] *= np.linalg.det(x)[:, None]
    return x.reshape(count, -1)


def contains(space: Space, rows: Floats) -> NDArray[np.bool_]:
    """For each row, whether it seems to be a point of the space."""
    finite = np.asarray(np.isfinite(rows).all(axis=1))
    x = np.where(finite[:, None], rows, 0).reshape(len(rows), *space.shape)
    flat = x.reshape(len(x), -1)
    squares, slack = np.sum(flat**2, axis=1), TOLERANCE * (1 + np.abs(flat).max(axis=1))
    match space.kind:
        case "box":
            lows, highs = (np.array([to_float(side.ends[k][0]) for side in space.sides]) for k in (0, 1))
            inside = ((lows <= x) & (x <= highs)).all(axis=1)
        case "ball":
            inside = squares <= radius_of(space) ** 2 * (1 + TOLERANCE)
        case "sphere":
            inside = np.abs(squares - 1) < TOLERANCE
        case "torus":
            inside = (np.abs(np.hypot(x[:, ::2], x[:, 1::2]) - 1) < TOLERANCE).all(axis=1)
        case "nonzero":
            inside = squares > 0
        case "simplex":
            inside = (x >= 0).all(axis=1) & (np.abs(x.sum(axis=1) - 1) < TOLERANCE)
        case "hyperboloid":
            inside = (x[:, 0] > 0) & (
                np.abs(2 * x[:, 0] ** 2 - squares - radius_of(space) ** 2) < slack * (1 + squares)
            )
        case "sym" | "spd":
            inside = np.abs(x - x.swapaxes(1, 2)).max(axis=(1, 2)) < slack
            inside &= space.kind == "sym" or np.linalg.eigvalsh(x)[:, 0] > -slack
        case "so" | "stiefel":
            inside = np.abs(x.swapaxes(1, 2) @ x - np.eye(space.shape[1])).max(axis=(1, 2)) < TOLERANCE
            inside &= space.kind == "stiefel" or np.linalg.det(x) > 0
        case _:
            inside = np.linalg.matrix_rank(x) == min(space.shape)
    return np.asarray(finite & inside)


def probes(space: Space) -> Floats:
    """Points on which to run a model: ordinary ones, exact ones, and some ever nearer to the edge or to infinity."""
    rows = sample(space, 12)
    exact = exact_points(space)[1][:8]
    return np.vstack([rows, exact, *(_towards_the_edge(space, rows[:2], size) for size in MAGNITUDES)])


def _towards_the_edge(space: Space, rows: Floats, size: float) -> Floats:
    """The points, moved far out for a large size, and to the centre or a singular place for a small one."""
    x = rows.reshape(len(rows), *space.shape).copy()
    match space.kind:
        case "ball":
            x *= radius_of(space) * size / (1 + size) / np.linalg.norm(x, axis=1, keepdims=True)
        case "simplex":
            x[:, 0] *= size
            x /= x.sum(axis=1, keepdims=True)
        case "hyperboloid":
            x *= size
            x[:, 0] = np.sqrt(radius_of(space) ** 2 + np.sum(x[:, 1:] ** 2, axis=1))
        case "spd":
            x[0] *= size
            x[1:, 0] *= np.sqrt(size)
            x[1:, :, 0] *= np.sqrt(size)
        case "fullrank":
            x[0] *= size
            x[1:, :, 0] *= size
        case "nonzero" | "sym":
            x *= size
        case _:  # a compact space has no edge
            return rows[:0]
    return x.reshape(len(rows), -1)


def _short_vectors(size: int, levels: tuple[int, ...] = (0, 1, -1, 2, -2)) -> Iterator[tuple[int, ...]]:
    """Small integer vectors, the shortest first. Long ones vary in their first and last few entries only."""
    if size <= 4:
        yield from sorted(product(levels, repeat=size), key=lambda vector: sum(map(abs, vector)))
        return
    for vector in _short_vectors(4, levels):
        yield *vector[:3], *[0] * (size - 4), vector[3]


def _unit_vectors(size: int) -> Iterator[Point]:
    """Directions of short integer vectors; on the circle, also the multiples of 30°."""
    for vector in _short_vectors(size, (0, 1, -1, 2, -2, 3, -3, 4, -4) if size == 2 else (0, 1, -1, 2, -2)):
        square = sum(entry**2 for entry in vector)
        root = round(square**0.5)
        if square and root**2 == square:
            yield tuple(str(Fraction(entry, root)) for entry in vector)
    for a, b in product(("1/2", "-1/2"), repeat=2):
        pair = a, ("*", b, ("^", "3", "1/2"))
        yield from ((*entries, *["0"] * (size - 2)) for entries in (pair, pair[::-1]))


def _rotations(side: int) -> Iterator[Floats]:
    """Rotations with short rational entries, which turn the first three axes at most."""
    for q in islice(_short_vectors(4), 1, 300):
        if side > 2 or q[1] == q[2] == 0:
            block = np.array([evaluate(entry, []) for entry in rotation(list(map(str, q)))]).reshape(3, 3)
            matrix = np.eye(max(side, 3))
            matrix[:3, :3] = block / np.dot(q, q)
            yield matrix[:side, :side]


def _candidates(space: Space) -> Iterator[Point]:
    def exact(array: Floats) -> Point:
        limit = 2**40 if space.kind == "ball" else 4096
        return tuple(str(Fraction(entry).limit_denominator(limit)) for entry in np.ravel(array).tolist())

    if space.kind == "sphere":
        yield from _unit_vectors(space.size)
    elif space.kind == "torus":
        circle = list(dict.fromkeys(_unit_vectors(2)))
        yield from (a + b * (space.size // 2 - 1) for a, b in product(circle, repeat=2))
    elif space.kind in ("so", "stiefel"):
        for matrix in _rotations(space.shape[0]):
            yield from (exact(sign * matrix[:, : space.shape[1]]) for sign in (1, -1))
    elif space.kind == "hyperboloid":
        for vector in _short_vectors(space.size - 1):
            time = "^", ("+", ("^", space.radius, "2"), str(sum(entry**2 for entry in vector))), "1/2"
            yield time, *map(str, vector)
    else:
        yield from map(exact, _rows_of_an_open_part(space))


def _rows_of_an_open_part(space: Space) -> Iterator[Floats]:
    if space.kind == "ball":  # beyond the clamps that keep code away from the edge
        edge = np.eye(space.size)[0] * radius_of(space)
        yield from (edge * (1 - 2.0**-k) for k in (9, 10, 18, 19, 26, 27))
    for vector in map(np.array, _short_vectors(space.size)):
        if space.kind == "simplex":
            yield (3 + vector) / np.sum(3 + vector)
        elif space.kind in ("sym", "spd"):
            matrix = vector.reshape(space.shape)
            yield np.triu(matrix) + np.triu(matrix, 1).T + 3 * np.eye(len(matrix)) * (space.kind == "spd")
        elif space.kind == "fullrank":
            yield from (
                sign * (np.eye(space.shape[0], space.shape[1]) + vector.reshape(space.shape)) for sign in (1, -1)
            )
        elif space.kind == "ball":
            yield vector * 2.0 ** np.floor(np.log2(radius_of(space) / 2.1))
        else:
            yield from (vector, vector / 2)


@cache
def exact_points(space: Space) -> tuple[list[Point], Floats]:
    """Short exact points, with many pairs that a symmetry exchanges, and the same points in floats."""
    if space.size > MAX_EXACT_SIZE:
        return [], np.zeros((0, space.size))
    found = list(dict.fromkeys(islice(_candidates(space), MAX_EXACT_POINTS)))
    values = {entry: float(evaluate(entry, [])) for entry in {entry for point in found for entry in point}}
    rows = np.array([[values[entry] for entry in point] for point in found])
    kept = contains(space, rows) & (np.sum(rows**2, axis=1) < radius_of(space) ** 2 if space.kind == "ball" else True)
    return [point for point, is_kept in zip(found, kept, strict=True) if is_kept], rows[kept]
