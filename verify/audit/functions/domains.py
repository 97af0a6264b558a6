"""The regions of a function, which follow from its arguments' domains alone; and the domain of an example."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from verify.audit import named_spaces
from verify.audit.dtypes import Array, Dtype
from verify.audit.functions.boxes import InBox, box_regions, draw_in_box
from verify.audit.kinds import Kind, norm
from verify.audit.regions import themes
from verify.audit.regions.region import Family, InputGenerator, Linear, Region, read_dial
from verify.maps.spaces import Box, NamedSpace, Space, read_space

# The parameters in which a region differs from the typical one are turned by these.
DIALS = ("first dial", "second dial", "third dial")
# What an argument does while another visits a region.
BYSTANDING = ("typical", "typical", "typical", "zero", "corners")
THRESHOLDS = Region("thresholds", themes.THRESHOLD, "on both sides of each comparison and clamp")
CANCELLATION = Region("cancellation", themes.CANCELLING, "where the terms of a sum all but cancel")
STEERED = THRESHOLDS, CANCELLATION
# An example meets an equation if it does so as well as float32 can.
EXAMPLE_SLACK = 1e-5


@dataclass(frozen=True)
class Domain:
    """`scale` is the size of a typical entry of a box."""

    space: Space
    scale: float = 1.0
    is_inferred: bool = False

    @property
    def kind(self) -> Kind:
        if isinstance(self.space, Box):
            return InBox(f"array in {self.space}", len(self.space.shape), box=self.space)
        return named_spaces.kind_of(self.space)

    def regions(self, dtype: Dtype) -> dict[str, Region]:
        space = self.space
        found = (
            box_regions(space, dtype, self.scale)
            if isinstance(space, Box)
            else named_spaces.named_regions(space, dtype)
        )
        # An example is no sign that the function is meant for entries whose squares overflow.
        return {region.name: region for region in found if not (self.is_inferred and region.name == "huge")}


@dataclass(frozen=True, eq=False)
class Choices:
    """Each argument's domain, with its regions by name."""

    domains: Sequence[Domain]
    regions: Sequence[Mapping[str, Region]]


class ArgumentGenerator(InputGenerator):
    """The arguments listed in `visiting` lie in the region named `visited`. With `apart`, one lies beside another."""

    def __init__(self, p: Mapping[str, Any], size: int, seed: int, batch_seed: int) -> None:
        super().__init__(p, size, seed, batch_seed)
        self.drawn: list[Array] = []

    def argument(self) -> Array:
        index, choices = len(self.drawn), self.p["choices"]
        spaces = [domain.space for domain in choices.domains]
        if "apart" in self.p and index in self.p["visiting"] and spaces[index] in spaces[:index]:
            array = self._beside(spaces[index], self.drawn[spaces.index(spaces[index])])
        else:
            draw = draw_in_box if isinstance(spaces[index], Box) else named_spaces.draw
            array = draw(spaces[index], self._parameters(choices.regions[index], index), self.random)
        self.drawn.append(np.asarray(array))
        return self.drawn[-1]

    def _parameters(self, regions: Mapping[str, Region], index: int) -> dict[str, Any]:
        name, dials = self.p["visited"], [min(max(self.p[dial], 0.0), 1.0) for dial in DIALS]
        if name in ("crossed", "equal"):
            favoured = ["typical", "typical", "norms"] * (len(regions) // 2) if name == "equal" else []
            name, dials = self.random.choice([*regions, *favoured]), []
        elif name != "typical" and (name not in regions or index not in self.p["visiting"]):
            name, dials = self.random.choice(BYSTANDING), []
        own = regions.get(name, regions["typical"]).spans
        turned = dict(zip(own, dials, strict=False))
        spans = {**regions["typical"].spans, **own}
        return {key: read_dial(span, turned.get(key, self.random.random())) for key, span in spans.items()}

    def _beside(self, space: Space, point: Array) -> Array:
        if isinstance(space, NamedSpace):
            is_mirrored = space.name in ("ball", "sphere", "nonzero", "sym", "stiefel", "fullrank")
            sign = self.p["side"] if is_mirrored else 1
            return sign * named_spaces.beside(space, point, min(self.p["apart"], 0.5), self.random)
        step = self.p["apart"] * (norm(point) or 1.0) * self.random.uniform(-1, 1, point.shape)
        return np.asarray(self.p["side"] * point + step)


def _regions(domains: Sequence[Domain], steered: Sequence[str], dtype: Dtype) -> list[Region]:
    own, everyone = [domain.regions(dtype) for domain in domains], frozenset(range(len(domains)))
    common = {"choices": Choices(domains, own), "visiting": everyone, **dict.fromkeys(DIALS, Linear(0, 1))}
    regions = []
    for name in dict.fromkeys(name for each in own for name in each):
        having = [index for index, each in enumerate(own) if name in each]
        model = own[having[0]][name]
        groups = [frozenset(having)] * len(having) + [frozenset([index]) for index in having if len(having) > 1]
        groups += [frozenset(having) - {index} for index in having if len(having) > 2]
        spans: dict[str, Any] = {"visited": name} | (common if name == "typical" else {"visiting": groups})
        regions.append(Region(name, model.theme, model.about, spans, sizes=(3,), effort=model.effort))
    if any(first.space == second.space for first, second in combinations(domains, 2)):
        gaps = [0.0, (dtype.eps, dtype.eps**0.5), (dtype.eps**0.5, 0.1)]
        spans = {"visited": "equal", "apart": gaps, "side": [1, 1, -1]}
        regions.append(Region("equal", themes.EQUAL, "equal, nearly equal and opposite arguments", spans, effort=3))
    if len(domains) > 1:
        about = "each argument in a region of its own"
        regions.append(Region("crossed", themes.CROSSED, about, {"visited": "crossed"}, effort=3))
    return regions + [region for region in STEERED if region.name in steered]


def family(name: str, domains: Sequence[Domain], steered: Sequence[str], batches: int) -> Family:
    """`steered` names the regions whose samples come from the function's tape."""
    lengths = sorted({length for domain in domains for length in domain.space.shape if 1 < length <= 64})
    return Family(name, ArgumentGenerator, partial(_regions, domains, steered), batches, tuple(lengths))


def inferred(examples: Array) -> Domain:
    """The narrowest named space that holds every row, or else a box by the entries' signs."""
    shape = examples.shape[1:]
    names = []
    if len(shape) == 1 and shape[0] > 1:
        names = [f"{name}({shape[0]})" for name in ("sphere", "simplex", "hyperboloid")]
    elif len(shape) == 2 and shape[0] >= shape[1] > 1:
        names = [f"{name}({shape[0]})" for name in ("so", "spd", "sym") if shape[0] == shape[1]]
        names.append(f"stiefel({shape[0]},{shape[1]})")
    # A row such as (1, 0) or the identity lies in many spaces, and is no sign that one is meant.
    is_telling = np.count_nonzero(examples - np.rint(examples)) > 0 or len(shape) == 2
    for space in map(read_space, names if is_telling and examples.any() else []):
        assert isinstance(space, NamedSpace)
        if all(named_spaces.contains(space, row, EXAMPLE_SLACK) for row in examples):
            return Domain(space, is_inferred=True)
    side = "R" if examples.min() <= 0 else "(0,1)" if examples.max() < 1 and examples.size >= 8 else "(0,inf)"
    scale = float(f"{norm(examples) / math.sqrt(examples.size) or 1:.1g}")
    power = f"^({','.join(map(str, shape))})" if shape else ""
    return Domain(read_space(side + power), scale, is_inferred=True)
