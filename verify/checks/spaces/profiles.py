"""Radial and spectral stages of a map, and what their one function of one variable says of them."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

import numpy as np
from flint import fmpq

from verify.certificates import Proof
from verify.checks.findings import Finding, proved
from verify.checks.formula.structure import size
from verify.checks.scalar import points, prove_monotone, rewriting
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.monotone import divergence
from verify.checks.scalar.signs import Signs
from verify.checks.spaces.common import FORMULA_STEPS, tried
from verify.kernel.bounds import at
from verify.kernel.core import Context
from verify.kernel.expressions import KINKS, Expression, bottom_up, negate, subexpressions, subtract, variables
from verify.kernel.graph import LINEAR
from verify.kernel.intervals import INFINITY, Infinity, Interval
from verify.kernel.rules.spaces.homeomorphisms import approach
from verify.kernel.spaces.claims import INTO
from verify.kernel.spaces.profiles import Profile, radial_factor, read_profile, target_profile
from verify.kernel.spaces.region import Region, on
from verify.kernel.spaces.sets import Space
from verify.maps.graph import Graph
from verify.maps.numeric import evaluate
from verify.printing import show

FAR = 2**60  # beyond the kinks of any guard, whether it is at 1e-15 or at 15
SATURATED: dict[Expression, Expression] = {"tanh": "1", "sigmoid": "1", "erf": "1", "atan": ("*", "1/2", "pi")}


def _is_radial(part: Graph) -> bool:
    """Writing a part out is dear, so it must first keep one vector on its line."""
    if part.unknown or not any(layer.op in ("multiply", "formula", "rms_norm", "scale") for layer in part.layers):
        return False
    x = np.linspace(1, 2, part.inputs) / (64 * part.inputs)
    factors = part.evaluate(x)[0] / x
    if np.isfinite(factors).all() and not np.allclose(factors, factors[0], 1e-6, 0):
        return False
    return attempt(radial_factor)(part.exact, Context(steps=FORMULA_STEPS)) is not None


def stops(graph: Graph) -> list[tuple[int, bool]]:
    """Where the graph's stages end, and whether each has a profile. The layers between two such stages are one."""
    found: list[tuple[int, bool]] = []
    for start, stop in pairwise(graph.cuts()):
        part = graph.part(start, stop)
        is_linear = all(layer.op in LINEAR for layer in part.layers)
        is_named = [layer.op for layer in part.layers] in (["radial"], ["spectral"])
        is_radial = not is_named and part.inputs == part.outputs > 1 and _is_radial(part)
        if is_named or (is_radial and not is_linear):
            found.append((stop, True))
        elif found and (not found[-1][1] or (is_radial and graph.layers[start - 1].op not in ("radial", "spectral"))):
            found[-1] = stop, found[-1][1]  # a plain stage grows, and a radial one takes in a common scale
        else:
            found.append((stop, False))
    return found


def has_profile(graph: Graph) -> bool:
    """Whether some stage is radial or spectral."""
    return any(is_profiled for _, is_profiled in stops(graph))


def profile_of(graph: Graph, domain: Space) -> Profile:
    """The kernel's profile, spelled more simply if that keeps it defined; raises `Rejected` if there is none."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    profile = read_profile(graph.exact, domain, Context(steps=FORMULA_STEPS))
    simpler = attempt(cancelled)(profile.function)
    if not profile.is_radial or simpler is None:
        return profile
    gaps = [subtract(profile.function, simpler)]
    is_same = attempt(on)(Space.box([profile.interval], 1), gaps, Context(), lambda region: region.evaluate(gaps))
    return profile._replace(function=simpler) if is_same else profile


def described(profile: Profile) -> str:
    shown = show(profile.function, "t") if size(profile.function) <= 24 else "a function of t"
    if not profile.is_radial:
        return f"It applies {shown} to each eigenvalue t."
    length = "t" if profile.unit == "1" else "t times the ball's radius"
    return f"It is radial: a vector of length {length} keeps its line, and gets the length {shown}."


def branch_at(function: Expression, place: float) -> Expression:
    """The function with each kink resolved as it is at this place."""

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        if part[0] not in KINKS:
            return part[0], *arguments
        values = [evaluate(argument, [place]) for argument in arguments]
        if part[0] == "abs":
            return arguments[0] if values[0] >= 0 else negate(arguments[0])
        return arguments[0 if (values[0] >= values[1]) == (part[0] == "max") else 1]

    return bottom_up(function, lambda leaf: leaf, rebuild)


def kinks(profile: Profile) -> list[fmpq]:
    """Rational places at or around each kink."""
    places = set()
    for part in dict.fromkeys(subexpressions(profile.function)):
        if part[0] in KINKS:
            gap = part[1] if part[0] == "abs" else subtract(part[1], part[2])
            places |= {end for zero in points.sign_changes(gap, profile.interval, 4) for end in (zero.low, zero.high)}
    return sorted(place for place in places if place in profile.interval.interior())


def into(graph: Graph, domain: Space, space: Space) -> Proof:
    profile = profile_of(graph, domain)
    plain = attempt(tried)(INTO, (graph, domain, space), "into-by-profile", cuts=[])
    return plain or tried(INTO, (graph, domain, space), "into-by-profile", cuts=kinks(profile))


def _radii(profile: Profile) -> Iterator[Expression]:
    """Guesses at the size of a radial profile's limit at the far end."""
    from verify.checks.symbolic import cancelled  # SymPy is slow to load

    end = 1e15 if isinstance(profile.interval.high, Infinity) else 1.0
    function = branch_at(profile.function, end)
    limit = float(evaluate(function, [end]))
    if not 0 < abs(limit) < 1e12:
        return

    def saturate(part: Expression, arguments: list[Expression]) -> Expression:
        is_large = part[0] in SATURATED and end > 1 and evaluate(arguments[0], [end]) > 1e6
        return SATURATED[part[0]] if is_large else (part[0], *arguments)

    saturated = bottom_up(function, lambda leaf: leaf, saturate)
    constant = attempt(cancelled)(at(saturated, ["1"]) if end == 1 else saturated)
    if constant is not None and not variables(constant):
        yield constant if limit > 0 else negate(constant)
    else:
        yield cancelled(("^", str(Fraction(limit**2).limit_denominator(10**4)), "1/2"))
    # A ball with room to spare holds a value that a clamp attains, and needs no sharp enclosure.
    yield str(points.simplest(*(points.rational_of(abs(limit) * (1 + share)) for share in (2**-11, 2**-10))))


def likely_images(graph: Graph, domain: Space) -> Iterator[Space]:
    """The least spaces that may hold the values of a stage with a profile."""
    profile = profile_of(graph, domain)
    if profile.is_radial:
        yield from (Space("ball", domain.shape, radius) for radius in _radii(profile))
        yield Space.whole(domain.size)
        return
    values = evaluate(profile.function, [points.grid(profile.interval)])
    yield from (Space(kind, domain.shape) for kind in (["sym"] if np.any(values < 0) else ["spd", "sym"]))


def diverging(growing: Expression) -> dict[str, object]:
    """The kernel's evidence that the expression diverges, by a simpler one that it equals far out."""
    signs, tail = Signs(), Interval(fmpq(FAR), INFINITY, True, False)

    def normal(region: Region) -> Expression:
        return region.expression(region.evaluate([growing])[0].ratio)

    simpler = on(Space.box([tail], 1), [growing], Context(steps=FORMULA_STEPS), normal)
    for spelling in filter(None, (simpler, attempt(rewriting.conjugated)(simpler, [tail], signs))):
        with signs.trying(1 / 2):
            return {"from": tail.low, "simpler": spelling, "diverges": divergence(signs, spelling, INFINITY)}
    raise NotFound


def onto(graph: Graph, domain: Space, space: Space) -> Finding:
    profile = profile_of(graph, domain)
    function, allowed = target_profile(profile, space)
    monotone = prove_monotone(profile.function, profile.interval)
    if monotone is None:
        raise NotFound
    falls = monotone["evidence"]["direction"] < 0
    limits = (allowed.high, allowed.low) if falls else (allowed.low, allowed.high)
    ends = list(zip((profile.interval.low, profile.interval.high), (-1, 1), limits, strict=True))
    given = [diverging(approach(function, *end)) for end in (ends[1:] if profile.is_radial else ends)]
    reason = f"{described(profile)} That function is strictly monotone, and reaches as far as the space does."
    return proved(reason, "profile-onto", function=profile.function, monotone=monotone, falls=falls, ends=given)
