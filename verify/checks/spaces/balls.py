"""The ball that a model means. Its code holds √c as a float, so its radius is not quite the one that is typed."""

import math
from collections.abc import Iterator

from verify.checks.scalar.budget import attempt
from verify.checks.spaces import images, profiles
from verify.kernel.bounds import at, value
from verify.kernel.core import Context
from verify.kernel.expressions import Expression, derivative, negate, subtract, variables
from verify.kernel.intervals import ZERO
from verify.kernel.rules.formulas.continuity import guards
from verify.kernel.spaces.profiles import read_profile
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate

ROUNDING = 1e-6  # a few units in the last place of float32
NOTE = "The ball's radius is the model's own, which differs from the given one by the rounding of its constants."


def _poles(graph: Graph) -> Iterator[Expression]:
    """The radii at which a radial first stage, such as Log, has an affine divisor or logarithm that vanishes."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    first = graph.part(0, profiles.stops(graph)[0][0])
    for guard, _, _ in guards(read_profile(first.exact, Space.whole(graph.inputs), Context()).function):
        factors = guard[1:] if guard[0] == "/" else [guard]
        for factor in factors:
            slope = attempt(lambda part: cancelled(derivative(part)))(factor)
            if slope is not None and slope != "0" and not variables(slope):
                yield cancelled(negate(("/", at(factor, ["0"]), slope)))


def _nearest(given: Space, radii: list[Expression]) -> Space:
    size = float(evaluate(given.radius, []))
    for radius in radii:
        is_same = ZERO in value(subtract(radius, given.radius), Context())
        if not is_same and abs(float(evaluate(radius, [])) / size - 1) < ROUNDING:
            return Space("ball", given.shape, radius)
    return given


def _may_be_rounded(graph: Graph, space: Space) -> bool:
    """A formula's constants are exact."""
    return space.kind == "ball" and graph.formula is None


def as_asked(given: Space, own: Space) -> Space:
    """For the code as it is. A radius such as 1 or 2 needs no rounding, so a model that misses it does miss it."""
    return given if given is own or math.frexp(float(evaluate(given.radius, [])))[0] == 0.5 else own


def own_domain(graph: Graph, domain: Space) -> Space:
    """For a graph without guards: the ball that its first stage is made for, if the domain is that up to rounding."""
    poles = attempt(lambda: list(_poles(graph)))() if _may_be_rounded(graph, domain) else None
    return _nearest(domain, poles) if poles else domain


def own_space(graph: Graph, domain: Space, space: Space) -> Space:
    """The same, for the ball that its last stage fills."""
    image = attempt(images.likely_image)(graph, domain) if _may_be_rounded(graph, space) else None
    return _nearest(space, [image.radius]) if image and image.kind == "ball" else space
