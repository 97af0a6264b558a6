"""Why an architecture is not universal. Where evidence has a `floor`, every model errs by that much on one target."""

from flint import fmpq

from verify.kernel.bounds import at, bound, value
from verify.kernel.claims import CONTINUOUS, INJECTIVE
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.expressions import subtract, variable
from verify.kernel.graph import expressions
from verify.kernel.intervals import INFINITY, LINE, ONE, Interval
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.approximation.floors import degree
from verify.kernel.rules.formulas.scalar import direction, oriented
from verify.kernel.rules.networks.homeomorphism import OPEN_IMAGE
from verify.kernel.rules.readouts.images import DENSE_IMAGE
from verify.kernel.rules.readouts.universality import UNIVERSAL, Architecture, read_architecture


def _require_floor(evidence: Evidence, *gaps: Interval) -> None:
    floor = rational(evidence["floor"])
    require(bool(floor > 0) and all(gap.low >= floor for gap in gaps), "the error may be below that floor")


def require_two_values(model: Architecture, evidence: Evidence, context: Context) -> None:
    """One output of the readout is higher at the point `high` than at `low`, by twice the floor."""
    size = model.core.outputs
    context.spend(10 * size)
    outputs = expressions(model.readout, context) if model.readout else list(map(variable, range(size)))
    output = outputs[integer(evidence["output"], 0, len(outputs) - 1)]
    low, high = ([str(rational(x)) for x in evidence[name]] for name in ("low", "high"))
    require(len(low) == len(high) == size, "a point has one coordinate for each input of the readout")
    _require_floor(evidence, value(("*", "1/2", subtract(at(output, high), at(output, low))), context))


@refutes("merging-features", UNIVERSAL)
def merging_features(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Theorem 3.4: no model separates two inputs that the feature map merges, and some target does."""
    model = read_architecture(statement, context, any_core=True)
    context.derive(INJECTIVE(model.features, model.sides), "refuted", evidence["proof"])
    require_two_values(model, evidence, context)


@refutes("singular-features", UNIVERSAL)
def singular_features(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Where the feature map has no value, no model has one."""
    model = read_architecture(statement, context, any_core=True)
    context.derive(CONTINUOUS(model.features, model.sides), "refuted", evidence["proof"])


@refutes("unreachable-targets", UNIVERSAL)
def unreachable_targets(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A constant target away from the readout's image cannot be approached."""
    model = read_architecture(statement, context, any_core=True)
    context.derive(DENSE_IMAGE(model.readout, statement["space"]), "refuted", evidence["proof"])


def _narrow(statement: Statement, evidence: Evidence, context: Context) -> Architecture:
    """The architecture, if the core sees the inputs through an open injection and has the weights' widths."""
    model = read_architecture(statement, context)
    require(model.core.grow != "any" and model.core.inputs == model.inputs, "the core must keep the input's dimension")
    if model.features:
        context.derive(INJECTIVE(model.features, model.sides), "proved", evidence["features"])
    context.cite(OPEN_IMAGE)
    require_two_values(model, evidence, context)
    return model


@refutes("flat-direction", UNIVERSAL)
def flat_direction(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A matrix with too few rows comes before any bend, so a model's value at a box's centre recurs on its boundary."""
    core = _narrow(statement, evidence, context).core
    reach = core.bends[0] + 1 if core.bends else len(core.widths)
    require(
        core.grow == "depth" and min(core.widths[:reach]) < core.inputs, "no early layer is narrower than the input"
    )


@refutes("no-interior-minimum", UNIVERSAL)
def no_interior_minimum(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Monotone layers no wider than the input are limits of open maps, so each output is least on a box's boundary.

    That survives a readout whose outputs are quasi-concave: a monotone activation, a softmax or its logarithm.
    """
    model = _narrow(statement, evidence, context)
    core = model.core
    require(all(core.grow == "depth" and core.widths[k] <= core.inputs for k in core.bends), "a layer is wide enough")
    monotone = [core.activations[k] for k in core.bends]
    if model.readout:
        (layer,) = model.readout.layers
        require(layer.op in ("activation", "softmax", "log_softmax"), "the readout may not be quasi-concave")
        monotone += [layer["expression"]] if layer.op == "activation" else []
    for activation, given in zip(dict.fromkeys(monotone), evidence["monotone"], strict=True):
        direction(activation, LINE, given, context, strict=False)


@refutes("antipodes", UNIVERSAL)
def antipodes(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A layer of width k merges two opposite points of a (k + 1)-cube's boundary, which (x1, ..., xk+1) keeps apart."""
    model = read_architecture(statement, context)
    width = min(model.core.widths)
    require(model.core.grow == "depth" and model.readout is None, "this needs fixed widths and no readout")
    require(width < min(model.inputs, model.core.outputs), "no layer is narrower than both ends")
    floor = rational(evidence["floor"])
    require(bool(floor > 0), "the floor is not positive")
    for side in model.sides[: width + 1]:
        half = (side.high + -side.low) * fmpq(1, 2)
        require(half > floor or (half == floor and side.is_compact), "the cube does not fit in the domain")
    context.cite("The Borsuk–Ulam theorem")


@refutes("bounded-degree", UNIVERSAL)
def bounded_degree(statement: Statement, evidence: Evidence, context: Context) -> None:
    """At a fixed depth, polynomial activations give a space of finite dimension, which is closed and is not all."""
    model = read_architecture(statement, context)
    require(model.core.grow == "width" and model.readout is None, "this needs a fixed depth and no readout")
    require(all(degree(activation) is not None for activation in model.core.activations), "not a polynomial")


@refutes("folded-readout", UNIVERSAL)
def folded_readout(statement: Statement, evidence: Evidence, context: Context) -> None:
    """±ρ falls from p to q > p. To follow a target rising from ρ(a) to ρ(b), a model must pass p and later q.

    For that, ρ must stay above ρ(a) from p on, and below ρ(b) up to q, each by the floor.
    """
    model = read_architecture(statement, context, any_core=True)
    require(model.readout is not None and model.core.outputs == 1, "this needs a readout of one variable")
    assert model.readout is not None
    (function,) = expressions(model.readout, context)
    rho = "*", str(oriented(Interval.point(ONE), evidence["direction"]).low), function
    a, p, q, b = map(rational, evidence["points"])
    require(bool(p < q), "the fall is from left to right")
    low, peak, trough, high = (at(rho, [str(point)]) for point in (a, p, q, b))
    _require_floor(
        evidence,
        value(("*", "1/2", subtract(peak, trough)), context),
        bound(subtract(rho, low), [Interval(p, INFINITY, True, False)], evidence["right"], context),
        bound(subtract(high, rho), [Interval(-INFINITY, q, False, True)], evidence["left"], context),
    )
