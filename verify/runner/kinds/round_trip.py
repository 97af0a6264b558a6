"""Log∘Exp or Exp∘Log, on a built-in `manifold` or for the maps `exp` and `log`."""

from collections.abc import Callable
from functools import partial

from verify.certificates import exact
from verify.checks.geometry.breakdown import DTYPES, HALF_DIGITS
from verify.checks.geometry.floating import floating
from verify.checks.geometry.formula_pair import FormulaPair, check_pair
from verify.checks.geometry.round_trip import high_precision, symbolic
from verify.kernel import Rejected
from verify.kernel.core import Context
from verify.kernel.graph import expressions
from verify.kernel.rules.geometry.round_trips import ORDERS
from verify.maps.case_graph import read_graph
from verify.maps.domain import read_domain
from verify.maps.formula import Formula, read_formula
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds._geometry import positive, read_digits, read_manifold, read_samples

ONE_WAY = ("log-exp", "exp-log")
NAMED_RADII = {"inf": "inf", "infinity": "inf", "∞": "inf", "pi": "pi", "π": "pi"}
GRAPH_STEPS = 200_000
MAX_RADIUS = 1000  # in units of 1/√c


def _read_map(spec: Spec, name: str) -> Formula:
    """A formula, or a table with the `layers` of a graph that is small enough to write as one."""
    with spec.field(name):
        if not isinstance(spec.raw(name), dict):
            return read_formula(spec.text(name))
    graph = read_graph(spec.table(name))
    try:
        formula = Formula(graph.inputs, tuple(expressions(graph.exact, Context(steps=GRAPH_STEPS))))
        formula.primitives()
    except Rejected as error:
        raise spec.error(name, f"these layers cannot be written as a formula: {error}") from None
    return formula


def _read_pair(spec: Spec) -> FormulaPair:
    outer, inner = spec.choice("order", ONE_WAY, "log-exp").split("-")
    formulas = {name: _read_map(spec, name) for name in (inner, outer)}
    first, second = formulas.values()
    if first.inputs > len(second.outputs) or second.inputs > len(first.outputs):
        sizes = ", ".join(f"{name} maps R^{each.inputs} to R^{len(each.outputs)}" for name, each in formulas.items())
        raise spec.error(outer, f"the formulas do not fit together: {sizes}")
    with spec.field("domain"):
        pair = FormulaPair(first, second, read_domain(spec.text("domain", None), len(second.outputs)))
    try:
        Formula(len(pair.domain), tuple(pair.composed)).primitives()
    except Rejected as error:
        raise spec.error(outer, f"the composition is past the limits: {error}") from None
    return pair


def read(spec: Spec) -> Callable[[int], Proposal]:
    if "manifold" not in spec and ("exp" in spec or "log" in spec):
        return partial(check_pair, _read_pair(spec))
    space = read_manifold(spec)
    method = spec.choice("method", ("symbolic", "high-precision", *DTYPES), "symbolic")
    order = spec.choice("order", ORDERS if method == "symbolic" else ONE_WAY, "log-exp")
    if method == "symbolic":
        named = NAMED_RADII.get(str(spec.raw("radius", "inf")).strip().lower())
        return partial(symbolic, space, order, named or exact(positive(spec, "radius")))
    radius = float(positive(spec, "radius", high=max(1, round(MAX_RADIUS * space.unit))))
    if method == "high-precision":
        return partial(high_precision, space, order, radius, read_samples(spec), read_digits(spec, 50))
    return partial(floating, space, order, method, radius, spec.integer("digits", HALF_DIGITS[method], low=1, high=16))
