"""An equation between calls of the oracle's operations, at given values or at samples from a manifold."""

from collections.abc import Callable
from functools import partial
from typing import Any

from verify.checks.geometry.laws import Variables, check_law, read_term
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds._geometry import read_digits, read_manifold, read_samples


def read(spec: Spec) -> Callable[[int], Proposal]:
    values: dict[str, Any] = {}
    if "values" in spec:
        table = spec.table("values")
        values = {name: table.array(name) for name in spec.raw("values")}
        if any(value.ndim > 2 for value in values.values()):
            raise spec.error("values", "a value is a number, a vector or a matrix")
    variables, count = Variables(values), 1
    if "manifold" in spec:
        space, points, count = read_manifold(spec), spec.texts("points"), read_samples(spec)
        if not points:
            raise spec.error("points", "name at least one point")
        curvature = {"c": space.c} if space.curvature else {}
        variables = Variables(values | curvature, space, tuple(points), tuple(spec.texts("tangents", [])))
        if len(set(variables.names)) < len(variables.names) or values.keys() & curvature.keys():
            raise spec.error("points", "two variables have the same name")
    for side in ("left", "right"):
        with spec.field(side):
            read_term(spec.text(side), variables.terms)
    return partial(check_law, spec.text("left"), spec.text("right"), variables, count, read_digits(spec, 40))
