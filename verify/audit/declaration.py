"""The parts of which a manifold's declaration is made. The declarations themselves are in `manifolds/`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from verify import oracle
from verify.audit.dtypes import Array
from verify.audit.kinds import Argument, Arguments, Kind
from verify.audit.regions.region import Family
from verify.audit.ties import Tie


@dataclass(frozen=True)
class Convention:
    """A way to call the target and to read its result. Two conventions combine if their `topic` differs.

    `order` swaps two arguments. `means` computes what the target would, where no change of arguments gives ours.
    """

    topic: str
    words: str
    give: Callable[[Arguments], Arguments] = lambda arguments: arguments
    read: Callable[[Array], Array] = lambda result: result
    order: tuple[int, int] = (0, 0)
    means: Callable[..., Array] | None = None


@dataclass(frozen=True)
class Operation:
    """`tie` covers inputs with several right answers. `max_size` caps the dimension where the oracle is slow.

    `conventions` are those beyond what follows from the kinds of its arguments. `result_shape` is needed where the
    result's kind cannot tell. A result smaller than `floor` is allowed the rounding of one that large.
    """

    name: str
    signature: tuple[Argument, ...]
    result: Kind
    family: Family
    meaning: str
    tie: Tie | None = None
    max_size: int = 300
    conventions: tuple[Convention, ...] = ()
    result_shape: Callable[[Arguments], tuple[int, ...]] | None = None
    floor: float = 0.0

    @cached_property
    def oracle(self) -> Callable[..., Any]:
        return oracle.operation(self.name)

    @property
    def call(self) -> str:
        return f"{self.name}({', '.join(argument.name for argument in self.signature)})"

    @property
    def is_distance(self) -> bool:
        return self.name.endswith(".dist") and self.signature[0].role != "argument"

    def shaped(self, flat: Array, arguments: Arguments) -> Array:
        """The flat result of one call, in its proper shape."""
        shape = self.result_shape(arguments) if self.result_shape else self.result.shape(flat.size, arguments[0])
        return flat.reshape(shape)

    @cached_property
    def batched(self) -> tuple[int, ...]:
        return tuple(index for index, argument in enumerate(self.signature) if argument.batched)


@dataclass(frozen=True)
class Geometry:
    """What a case needs to draw points of a manifold and to follow its geodesics.

    `origin(n, c)` is a point, and `reach` a distance that two steps from it can cover without leaving Exp's domain.
    `curvature` names its setting, "c" or the signed "k". `embedded` says that a rounded point lies off the manifold,
    and `any_basis` that several arrays stand for one point. `cut_locus` is its distance at curvature 1. `sizes` are
    the values that n may take, if it matters.

    In a `group`, Exp and Log are at the identity and take no base point, and `origin` is the zero tangent. Where the
    metric is not what places the cut locus, `speed` measures a tangent, and `measure` says how.
    """

    title: str
    origin: Callable[[int, float], Any]
    reach: float
    curvature: str = ""
    embedded: bool = False
    any_basis: bool = False
    cut_locus: float = math.inf
    group: bool = False
    speed: Callable[[Array], float] | None = None
    sizes: range | None = range(1, 65)
    measure: str = "distance"


def shared(name: str, kind: Kind, role: str) -> Argument:
    """An argument without a batch axis: a weight or a setting."""
    return Argument(name, kind, role, batched=False)


C = shared("c", Kind.CURVATURE, "curvature")
T = shared("t", Kind.SCALAR, "time")
W = shared("W", Kind.MATRIX, "weight")


def riemannian(
    prefix: str, family: Family, point: Kind, tangent: Kind, *settings: Argument, tie: Tie | None = None
) -> Iterator[Operation]:
    """The five operations that most manifolds have in common. `tie` is that of the logarithm."""
    x, y = Argument("x", point, "base"), Argument("y", point, "other")
    u, v = Argument("u", tangent, "tangent"), Argument("v", tangent, "tangent")
    yield Operation(f"{prefix}.exp", (x, v, *settings), point, family, "where the geodesic from x along v ends")
    yield Operation(f"{prefix}.log", (x, y, *settings), tangent, family, "the shortest v with exp(x, v) = y", tie)
    yield Operation(f"{prefix}.dist", (x, y, *settings), Kind.SCALAR, family, "geodesic distance")
    yield Operation(f"{prefix}.inner", (x, u, v, *settings), Kind.SCALAR, family, "the metric at x")
    yield Operation(f"{prefix}.transport", (x, y, v, *settings), tangent, family, "parallel transport from x to y")
