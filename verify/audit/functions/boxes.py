"""A box as the domain of an argument: its regions, and how their points are drawn."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from verify.audit.dtypes import DTYPES, Array, Dtype
from verify.audit.kinds import Base, Kind, norm
from verify.audit.regions import themes
from verify.audit.regions.region import Linear, Region, lengths_below
from verify.kernel.intervals import Extended, Infinity, read_interval
from verify.maps.spaces import Box

WHOLE_NUMBERS = [0.0, 0.5, 1.0, 1.0, 1.0, 2.0, 3.0, 6.0, 20.0]
STRUCTURES = ["identity", "diagonal", "repeated", "rank one", "singular", "rotation", "half turn"]


def _number(end: Extended) -> float:
    if isinstance(end, Infinity):
        return math.inf if end > 0 else -math.inf
    return int(end.p) / int(end.q)


def _inwards(end: float, is_closed: bool, towards: int, dtype: Dtype) -> float:
    """The number of the dtype that is nearest to an end, inside the interval."""
    end = min(max(end, -dtype.largest / 4), dtype.largest / 4)
    nearest = float(dtype.round(end))
    if (nearest - end) * towards > 0 or (nearest == end and is_closed):
        return nearest
    return nearest + towards * (
        float(dtype.ulp(np.nextafter(nearest, towards * math.inf))) if nearest else dtype.smallest
    )


@lru_cache(maxsize=256)
def ends(box: Box, dtype: Dtype | None = None) -> tuple[Array, Array]:
    """Each entry's lower and upper end. With a dtype, the least and greatest of its numbers in the interval."""
    pairs = {}
    for text in set(box.sides):
        side = read_interval(text)
        low, high = _number(side.low), _number(side.high)
        if dtype:
            low, high = _inwards(low, side.low_closed, 1, dtype), _inwards(high, side.high_closed, -1, dtype)
        pairs[text] = low, high
    lows, highs = np.array([pairs[text] for text in box.sides]).T
    return lows.reshape(box.shape), highs.reshape(box.shape)


@dataclass(frozen=True)
class InBox(Kind):
    box: Box = field(kw_only=True)

    def settle(self, array: Array, base: Base, dtype: Dtype) -> Array:
        return np.asarray(np.clip(array, *ends(self.box, dtype)))

    def held(self, array: Array) -> Array:
        return np.asarray(np.clip(array, *ends(self.box, DTYPES["float64"])))


def box_regions(box: Box, dtype: Dtype, scale: float) -> list[Region]:
    """`typical` comes first, with entries near `scale`."""
    low, high = ends(box)
    reach, size = float(np.abs([low, high]).max()), math.prod(box.shape)
    tiny, gap, signs = lengths_below(0.05, dtype), [0.0, (dtype.eps, dtype.eps**0.5), (dtype.eps**0.5, 0.1)], [1, -1, 0]
    typical = {"magnitude": (0.4 * scale, 1.2 * scale), "spread": 1.6}
    bands = {"magnitude": (0.01, min(100, max(reach, 0.1))), "spread": 1.2}
    tails = {
        "magnitude": [Linear(3, min(25, reach)), (min(25, reach), min(1000, reach))],
        "sign": signs,
        "spread": 1.05,
    }
    huge = {"magnitude": [(1e3, dtype.largest**0.25), (dtype.largest**0.25, dtype.largest**0.6)]}
    unequal = {"factor": [*tiny, (10, dtype.eps**-0.5)], "part": ["front", "back", "back", "some"]}
    ties = {"tie": gap, "magnitude": [(0.4, 2), (2, 1e4)]}
    structured = {"structure": STRUCTURES, "magnitude": [1.0, 1.0, (0.1, 10), (dtype.smallest**0.3, 0.1)]}
    norms = {"norm": [1.0, 1.0, math.pi / 2, math.pi, math.pi, 2 * math.pi], "tie": gap}
    candidates = [
        (True, Region("typical", themes.ORDINARY, f"entries near {scale:g}", typical, effort=1.5)),
        (reach < math.inf, Region("uniform", themes.ORDINARY, "anywhere in the box", {"uniform": True})),
        (True, Region("zero", themes.ZERO, "zero, in all entries or some", {"factor": 0.0, "part": ["all", "some"]})),
        (True, Region("tiny", themes.SMALL, "very small entries", {"magnitude": tiny}, effort=2)),
        (True, Region("bands", themes.BAND, "every band of magnitudes", bands, effort=2)),
        (True, Region("whole", themes.WHOLE, "at and next to whole numbers", {"tie": gap, "whole": True})),
        (reach > 3, Region("tails", themes.FAR, "entries from 3 to 1000, of either sign", tails, effort=2)),
        (reach > 1e3, Region("huge", themes.SCALE, "very large entries", huge)),
        (size > 1, Region("unequal", themes.SCALE, "entries of unlike size", unequal, effort=2)),
        (size > 1, Region("ties", themes.EQUAL, "equal and nearly equal entries", ties)),
        (np.isfinite([low, high]).any(), Region("corners", themes.EDGE, "at and near the box's ends", {"edge": gap})),
        (len(box.shape) == 1, Region("norms", themes.NORMS, "unit vectors, and quarter, half and full turns", norms)),
        (len(box.shape) == 2, Region("structured", themes.TIES, "identities and other special matrices", structured)),
    ]
    return [region for applies, region in candidates if applies]


def _structured(structure: str, rows: int, columns: int, random: np.random.Generator) -> Array:
    size = max(rows, columns)
    basis, values = np.linalg.qr(random.standard_normal((size, size)))[0], random.uniform(0.5, 2, size)
    first = np.arange(size) == 0
    matrices = {
        "identity": np.eye(size),
        "diagonal": np.diag(values),
        "repeated": (basis * np.where(first, 2.0, 1.0)) @ basis.T,
        "rank one": np.outer(np.rint(2 * values), np.rint(2 * values[::-1])),
        "singular": (basis * values * ~first) @ basis.T,
        "rotation": basis * np.where(first, np.linalg.det(basis), 1),
        "half turn": 2 * np.outer(basis[0], basis[0]) - np.eye(size),
    }
    return np.asarray(matrices[structure][:rows, :columns])


def _part(name: str, size: int, random: np.random.Generator) -> Array:
    """A mask: the first or the last half, some entries, or all."""
    front = np.arange(size) < size // 2
    some = random.permutation(size) <= random.integers(max(1, size - 1))
    return np.asarray({"front": front, "back": ~front, "some": some, "all": front | ~front}[name])


def _unbounded(shape: tuple[int, ...], p: Mapping[str, Any], random: np.random.Generator) -> Array:
    """A point as if the box were all of space."""
    size = math.prod(shape)
    signs = p.get("sign") or random.choice([-1, 1], size)
    entries = signs * p["magnitude"] * p["spread"] ** random.uniform(-1, 1, size)
    wobble = 1 + p.get("tie", 0) * random.uniform(-1, 1, size)
    if "structure" in p:
        return np.asarray(_structured(p["structure"], shape[0], shape[1], random) * p["magnitude"])
    if "norm" in p:
        part = entries[3:6] if size in (6, 7) else entries  # of a twist, its rotation
        part *= (random.permutation(len(part)) == 0) | (random.random() < 0.6)
        part *= p["norm"] * wobble[0] / norm(part)
    elif "whole" in p:
        entries = signs * random.choice(WHOLE_NUMBERS, random.choice([1, size])) * wobble
    elif "tie" in p:
        entries = entries[0] * wobble
    elif "factor" in p:
        entries = np.where(_part(p["part"], size, random), entries * p["factor"], entries)
    return np.asarray(entries + 0.0).reshape(shape)


def draw_in_box(box: Box, p: Mapping[str, Any], random: np.random.Generator) -> Array:
    """A point, not yet rounded. An entry outside its interval changes sign, or else counts from the end nearest 0."""
    low, high = ends(box)
    width, free = high - low, _unbounded(box.shape, p, random)
    from_high = np.abs(high) < np.abs(low)
    if "edge" in p:
        # All entries at the same end, or each at its own.
        coins = random.random(box.shape if random.random() < 0.5 else ())
        from_high = np.isfinite(high) & (np.isinf(low) | (coins < 0.5))
        gaps = p["edge"] * np.minimum(width, 1) * random.uniform(0.5, 1, box.shape)
        at_edge = np.where(from_high, high - gaps, low + gaps)
        free = np.where(np.isfinite(at_edge), at_edge, free)
    if "uniform" in p:
        free = low + width * random.random(box.shape)
    offset = np.abs(free) % width
    folded = np.where(from_high, high - offset, low + offset)
    return np.where((low <= free) & (free <= high), free, np.where((low <= -free) & (-free <= high), -free, folded))
