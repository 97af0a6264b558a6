"""Drawing the samples of a region. A sample remembers its draw, so that a search can turn the dials."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from verify.audit.dtypes import Dtype
from verify.audit.kinds import Arguments, settle
from verify.audit.operations import Operation
from verify.audit.regions.region import SHARED, Region, read_dial
from verify.audit.regions.themes import MIXED

ROWS = 3
MIXED_REGION = Region("mixed", MIXED, "batches with one row from each region")


@dataclass(frozen=True)
class Draw:
    """A place in a region: each parameter's dial in [0, 1], the dimension, and seeds for the directions."""

    spans: Mapping[str, Any]
    dials: Mapping[str, float]
    size: int
    seed: int
    batch_seed: int

    @cached_property
    def parameters(self) -> dict[str, Any]:
        return {name: read_dial(span, self.dials[name]) for name, span in self.spans.items()}

    def fixing(self, **parameters: Any) -> "Draw":
        """The same draw with some of its parameters, where it has them, set outright."""
        return replace(self, spans={name: parameters.get(name, span) for name, span in self.spans.items()})


@dataclass(frozen=True, eq=False)
class Sample:
    """One input, without a batch axis, already rounded to the dtype."""

    arguments: Arguments
    draw: Draw | None = None

    @cached_property
    def key(self) -> bytes:
        return b"".join(repr(array.shape).encode() + array.tobytes() for array in self.arguments)


def regions_of(operation: Operation, dtype: Dtype) -> list[Region]:
    roles = {argument.role for argument in operation.signature}
    return [region for region in operation.family.regions(dtype) if not region.needs or roles & set(region.needs)]


class Sampler:
    def __init__(self, operation: Operation, dtype: Dtype, seed: int) -> None:
        self.operation = operation
        self.dtype = dtype
        self.seed = seed
        self.regions = regions_of(operation, dtype)
        self.typical = self.regions[0]

    def random(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that no cell's inputs depend on another's outcome."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode())])

    def build(self, draw: Draw) -> Sample:
        signature = self.operation.signature
        generator = self.operation.family.generator(draw.parameters, draw.size, draw.seed, draw.batch_seed)
        arrays = tuple(getattr(generator, argument.role)() for argument in signature)
        return Sample(settle(signature, arrays, self.dtype), draw)

    def sizes(self, region: Region) -> list[int]:
        return [size for size in region.sizes or self.typical.sizes if size <= self.operation.max_size]

    def draws(self, region: Region) -> list[list[Draw]]:
        """Batches of draws. Every dial is stratified, so that each band of each parameter is visited."""
        random, spans = self.random(region.name), {**self.typical.spans, **region.spans}
        count, sizes = max(1, round(self.operation.family.batches * region.effort)), self.sizes(region)
        dials = {}
        for name in spans:
            # A batch has a stratum to itself, so that the first rows alone are stratified too.
            within = random.random((count, 1 if name in SHARED else ROWS))
            if name not in SHARED:
                within = (random.permuted(np.tile(np.arange(ROWS), (count, 1)), axis=1) + within) / ROWS
            strata = (random.permutation(count)[:, None] + within) / count
            dials[name] = np.broadcast_to(strata, (count, ROWS)).tolist()
        seeds = random.integers(2**62, size=(count, ROWS + 1)).tolist()
        return [
            [
                Draw(
                    spans,
                    {name: dials[name][batch][row] for name in spans},
                    sizes[batch % len(sizes)],
                    seeds[batch][row],
                    seeds[batch][ROWS],
                )
                for row in range(ROWS)
            ]
            for batch in range(count)
        ]

    def batches(self, region: Region) -> list[list[Sample]]:
        return [[self.build(draw) for draw in batch] for batch in self.draws(region)]

    def easy(self) -> list[Sample]:
        """Typical inputs in three dimensions, at curvatures that tell c from 1/c, c² and √c."""
        draws = [draw for batch in self.draws(self.typical) for draw in batch][::2]
        return [
            self.build(replace(draw, size=3).fixing(curvature=c))
            for draw, c in zip(draws, (1.0, 2.0, 0.5, 1.0), strict=False)
        ]

    def mixed(self, regions: list[Region]) -> list[list[Sample]]:
        """Batches with a row from each region, under a typical batch's weights, curvature and dimension."""
        # A region that differs from the typical one in its weights or curvature has no row to lend.
        visitors = [self.draws(region) for region in regions if not {"weight", "rank", "curvature"} & set(region.spans)]
        batches = []
        for index, (host, *_) in enumerate(self.draws(self.typical)[:ROWS]):
            shared = {name: value for name, value in host.parameters.items() if name in SHARED}
            shared |= {} if index else {"curvature": 1.0}
            draws = [host, *(drawn[index % len(drawn)][index] for drawn in visitors)]
            rows = [replace(draw, size=host.size, batch_seed=host.batch_seed).fixing(**shared) for draw in draws]
            batches.append([self.build(draw) for draw in (rows[::-1] if index % 2 else rows)])
        typical = [draw for batch in self.draws(self.typical) for draw in batch]
        for length in self.operation.family.lengths:
            batches.append([self.build(replace(typical[row % len(typical)], seed=row)) for row in range(length)])
        return batches
