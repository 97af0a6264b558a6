"""Boxes for searches: enclosures that lemmas can state, and points to try."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
from flint import fmpq

from verify.checks.findings import attempt
from verify.kernel.core import Context
from verify.kernel.graph import Layer, Map
from verify.kernel.intervals import LINE, Interval, read_box
from verify.kernel.layers.ranges import Box, image, images
from verify.maps.graph import UNKNOWN, to_fmpq
from verify.maps.numeric import Floats, to_float

ENCLOSURE_STEPS = 10_000_000
SCALES = (1.0, 3.0, 0.3, 10.0, 1.0, 100.0, 0.03, 1e4)


def compact(box: Sequence[Interval]) -> Box:
    return list(box[:1] if len(set(box)) == 1 else box)


def read_sides(domain: Sequence[str]) -> Box:
    return read_box(list(domain[:1] if len(set(domain)) == 1 else domain))


def proper(box: Box) -> Box:
    """The box with every single point widened, as the domain of a statement must be."""
    width = fmpq(1, 2**20)
    return compact([Interval(side.low, side.low + width) if side.is_point else side for side in box])


def spell(box: Box) -> list[str]:
    return [str(side) for side in box]


@attempt
def enclosures(graph: Map, box: Box) -> list[Box]:
    """A box for every value; None if the graph may be undefined somewhere, or is too large."""
    return images(graph, box, Context(steps=ENCLOSURE_STEPS))


@attempt
def _enclosure(layer: Layer, boxes: list[Box]) -> Box:
    return image(layer, [boxes[k] for k in layer.sources], Context(steps=ENCLOSURE_STEPS // 4))


def loose_enclosures(graph: Map, box: Box) -> list[Box]:
    """A box for every value, which is the whole space after a layer that cannot be enclosed cheaply."""
    boxes = [box]
    for layer in graph.layers:
        boxes.append(proper((layer.op != UNKNOWN and _enclosure(layer, boxes)) or [LINE]))
    return boxes


class Region:
    """A box in floats. Its points keep a little clear of the faces, so that they can still be moved."""

    def __init__(self, box: Box, inputs: int, rng: np.random.Generator) -> None:
        self.box, self.rng = box, rng
        low, high = (np.resize([to_float(side[end]) for side in box], inputs) for end in (0, 1))
        self.ends, self.width = (low, high), high - low
        clearance = np.minimum(self.width, 1) / 2**16
        self.low, self.high = low + clearance, high - clearance

    @cached_property
    def centre(self) -> Floats:
        with np.errstate(invalid="ignore"):
            middle = self.low / 2 + self.high / 2
        one_sided = np.where(np.isfinite(self.low), np.maximum(self.low + 1, 0), np.minimum(self.high - 1, 0))
        return np.asarray(np.where(np.isfinite(middle), middle, one_sided))

    def clip(self, x: Floats) -> Floats:
        return np.asarray(np.clip(np.nan_to_num(x, posinf=1e100, neginf=-1e100), self.low, self.high), np.float64)

    def holds(self, x: Floats) -> bool:
        """Whether the box itself, faces included, seems to hold these points."""
        return bool(((self.ends[0] <= x) & (x <= self.ends[1])).all())

    def corner(self, upwards: Floats) -> Floats:
        """The point as far in these directions as floats and the box allow; unbounded coordinates stay central."""
        x = np.where(upwards > 0, self.ends[1], self.ends[0])
        x = np.where(np.isfinite(x) & (upwards != 0), x, self.centre)
        inside = [entry in self.box[k % len(self.box)] for k, entry in enumerate(exact_point(x))]
        return np.where(inside, x, np.nextafter(x, self.centre))

    def sample(self, scale: float = 1.0) -> Floats:
        """Uniform on bounded sides unless they are much wider than the scale; otherwise Gaussian."""
        noise = scale * self.rng.standard_normal(len(self.low))
        x = self.clip(np.zeros(len(noise))) + np.where(self.low > 0, abs(noise), noise)
        narrow = self.width <= 100 * scale
        uniform = np.where(narrow, self.low, 0) + np.where(narrow, self.width, 0) * self.rng.random(len(noise))
        return self.clip(np.where(narrow, uniform, np.where((x < self.low) | (x > self.high), self.centre, x)))

    def samples(self, count: int) -> Iterator[Floats]:
        return (self.sample(SCALES[k % len(SCALES)]) for k in range(count))

    def roundings(self, x: Floats) -> Iterator[Floats]:
        """Ever finer roundings of x that stay inside, ending with x itself."""
        for bits in (0, 1, 3, 8, 16, 30):
            rounded = np.round(x * 2.0**bits) / 2.0**bits
            if ((self.low <= rounded) & (rounded <= self.high)).all():
                yield rounded
        yield x


def exact_point(x: Floats) -> list[fmpq]:
    return [to_fmpq(entry) for entry in x.tolist()]
