"""Round trips and laws on manifolds, Möbius layers, and the reference against the oracle."""

import fnmatch
import re
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from verify import oracle
from verify.audit.operations import GEOMETRIES
from verify.certificates import exact
from verify.checks.geometry.breakdown import DTYPES, HALF_DIGITS
from verify.checks.geometry.conformance import check_operations
from verify.checks.geometry.distance import check_distance
from verify.checks.geometry.families import FAMILIES, check_families
from verify.checks.geometry.floating import floating
from verify.checks.geometry.formula_pair import FormulaPair, check_pair
from verify.checks.geometry.laws import Variables, check_law, read_term
from verify.checks.geometry.mobius import repair, tangent_form
from verify.checks.geometry.round_trip import high_precision, symbolic
from verify.checks.geometry.spaces import Space
from verify.kernel import Rejected
from verify.kernel.core import Context
from verify.kernel.expressions import Expression
from verify.kernel.graph import expressions
from verify.kernel.rules.geometry.mobius import ACTIVATIONS
from verify.kernel.rules.geometry.round_trips import ORDERS
from verify.maps.case_graph import read_graph
from verify.maps.domain import read_domain
from verify.maps.formula import Formula, read_formula
from verify.maps.spec import Spec, suggestion
from verify.reference import Affine
from verify.runner.kinds import Search

MAX_SIZE = 64
MAX_SAMPLES = 1000
MAX_DIGITS = 500
ONE_WAY = ("log-exp", "exp-log")
NAMED_RADII = {"inf": "inf", "infinity": "inf", "∞": "inf", "pi": "pi", "π": "pi"}
GRAPH_STEPS = 200_000
MAX_RADIUS = 1000  # in units of 1/√c
VARIABLES = {"c": "x1", "xx": "x2", "xy": "x3", "yy": "x4"}
MAX_LAYERS = 16
MAX_WIDTHS = 18


def positive(spec: Spec, name: str, default: Fraction | int | None = None, *, high: int = 10**12) -> Fraction:
    value = spec.number(name) if default is None else spec.number(name, Fraction(default))
    if not Fraction(1, 10**12) <= value <= high:
        raise spec.error(name, f"expected a number from 1e-12 to {high:g}")
    return value


def read_manifold(spec: Spec) -> Space:
    name = spec.choice("manifold", GEOMETRIES)
    sizes, curvature = GEOMETRIES[name].sizes, GEOMETRIES[name].curvature
    size = spec.integer("size", 3, low=sizes[0], high=sizes[-1]) if sizes else 1
    if curvature == "k":
        k = spec.number("k", Fraction(1))
        if k and not Fraction(1, 10**12) <= abs(k) <= 10**12:
            raise spec.error("k", "expected 0, or a number of either sign and a size from 1e-12 to 1e12")
        return Space(name, size, float(k))
    return Space(name, size, float(positive(spec, "c", 1)) if curvature else 1.0)


def read_digits(spec: Spec, default: int) -> int:
    return spec.integer("digits", default, low=1, high=MAX_DIGITS)


def read_samples(spec: Spec, default: int = 12) -> int:
    return spec.integer("samples", default, low=1, high=MAX_SAMPLES)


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


def round_trip_case(spec: Spec) -> Search:
    """Log∘Exp or Exp∘Log, on a built-in `manifold` or for the maps `exp` and `log`."""
    if "manifold" not in spec and ("exp" in spec or "log" in spec):
        return partial(check_pair, _read_pair(spec))
    space = read_manifold(spec)
    if not space.has("log"):
        raise spec.error("manifold", f"{space.name} has no Log in closed form, and so no round trip")
    method = spec.choice("method", ("symbolic", "high-precision", *DTYPES), "symbolic")
    order = spec.choice("order", ORDERS if method == "symbolic" else ONE_WAY, "log-exp")
    if method == "symbolic":
        named = NAMED_RADII.get(str(spec.raw("radius", "inf")).strip().lower())
        return partial(symbolic, space, order, named or exact(positive(spec, "radius")))
    radius = float(positive(spec, "radius", high=max(1, round(MAX_RADIUS * space.unit))))
    if order == "exp-log" and space.manifold.any_basis and radius >= space.cut_locus:
        raise spec.error("radius", f"no point is further away than the cut locus, at {space.cut_locus:.6g}")
    if method == "high-precision":
        return partial(high_precision, space, order, radius, read_samples(spec), read_digits(spec, 50))
    return partial(floating, space, order, method, radius, spec.integer("digits", HALF_DIGITS[method], low=1, high=16))


def law_case(spec: Spec) -> Search:
    """An equation between calls of the oracle's operations, at given values or at samples from a manifold."""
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
        curvature = {space.manifold.curvature: space.c} if space.curvature else {}
        variables = Variables(values | curvature, space, tuple(points), tuple(spec.texts("tangents", [])))
        if len(set(variables.names)) < len(variables.names) or values.keys() & curvature.keys():
            raise spec.error("points", "two variables have the same name")
    for side in ("left", "right"):
        with spec.field(side):
            read_term(spec.text(side), variables.terms)
    return partial(check_law, spec.text("left"), spec.text("right"), variables, count, read_digits(spec, 40))


def _read_scalar(spec: Spec, name: str) -> Expression:
    text = spec.text(name).lower()
    if re.search(r"\b(x\d*|y)\b", text):
        raise spec.error(name, "the variables here are c and the inner products xx, xy and yy")
    with spec.field(name):
        formula = read_formula(re.sub(r"\b(c|xx|xy|yy)\b", lambda match: VARIABLES[match[0]], text))
    if len(formula.outputs) != 1:
        raise spec.error(name, "expected one number, not a vector")
    return formula.outputs[0]


def ball_distance_case(spec: Spec) -> Search:
    """Whether x ⊕ y = (`x_weight` x + `y_weight` y)/`denominator` gives the ball's distance.

    The three formulas use c and the inner products xx, xy and yy.
    """
    x_weight, y_weight, denominator = (_read_scalar(spec, name) for name in ("x_weight", "y_weight", "denominator"))
    return partial(check_distance, ("/", x_weight, denominator), ("/", y_weight, denominator))


def tangent_form_case(spec: Spec) -> Search:
    """Whether a network of Möbius `layers` equals Exp₀ ∘ f ∘ Log₀ for a feed-forward f."""
    c, tables = positive(spec, "c", 1), spec.tables("layers")
    if not 1 <= len(tables) <= MAX_LAYERS:
        raise spec.error("layers", f"give 1 to {MAX_LAYERS} layers")
    layers: list[Affine] = []
    for table in tables:
        weight = table.array("weight", axes=2)
        bias = table.array("bias", np.full(len(weight), Fraction(0)), axes=1)
        if max(weight.shape) > MAX_SIZE or np.abs(weight).max() > 10**12:
            raise table.error("weight", f"the limits are {MAX_SIZE} rows and columns, and entries of 1e12")
        if layers and weight.shape[1] != layers[-1].outputs:
            raise table.error(
                "weight", f"expected {layers[-1].outputs} columns, one for each output of the layer before"
            )
        if len(bias) != len(weight) or c * (bias @ bias) >= 1:
            raise table.error("bias", f"expected a point of the ball: {len(weight)} numbers with c‖b‖² < 1")
        layers.append(Affine(weight, bias))
    return partial(tangent_form, layers, spec.choice("activation", ACTIVATIONS, "relu"), c)


def mobius_repair_case(spec: Spec) -> Search:
    """How near Möbius layers scaled by `epsilon` come to Exp₀ ∘ f ∘ Log₀, for a random ReLU network f of `widths`."""
    widths = spec.integers("widths", low=1, high=MAX_SIZE)
    if not 3 <= len(widths) <= MAX_WIDTHS:
        raise spec.error("widths", f"give 3 to {MAX_WIDTHS} widths: input, hidden layers, output")
    c, epsilon = float(positive(spec, "c", 1, high=100)), float(positive(spec, "epsilon", high=1))
    return partial(repair, widths, c, epsilon, read_digits(spec, 4), read_samples(spec))


def reference_case(spec: Spec) -> Search:
    """The NumPy reference against the oracle: `operations`, by glob, or network `families`."""
    field = "families" if "families" in spec else "operations"
    known = FAMILIES if field == "families" else oracle.operations()
    names: list[str] = []
    for pattern in spec.texts(field):
        if not (matches := fnmatch.filter(known, pattern.strip().lower())):
            raise spec.error(field, f"nothing matches {pattern[:60]!r}; {suggestion(pattern, known)}")
        names += [name for name in matches if name not in names]
    if not names:
        raise spec.error(field, "the list is empty")
    return partial(check_families if field == "families" else check_operations, names)
