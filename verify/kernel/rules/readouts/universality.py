"""Whether readout ∘ core ∘ feature map can approximate every continuous function. docs/rules/universality.md has more.

The feature map and the readout are fixed, and either may be null. The core has free weights: it is
`{"inputs", "outputs", "hidden": [{"width", "activation"}, ...], "grow"}`. With "grow": "depth" each hidden layer may be
repeated, with "width" each may be widened, and with "any" the core is any family that is dense. With "blocks" it is an
affine map to R^width, any number of blocks z + Vσ(Uz + b), and an affine map. A core with skips, gates or
normalisations, or without biases, has `layers` in place of `hidden`, as `wiring.py` reads them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from verify.kernel.bounds import at, bound, hinted_branches, value
from verify.kernel.claims import COVERING, INJECTIVE, SECTION
from verify.kernel.core import Claim, Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, derivative, subtract
from verify.kernel.graph import MAX_LAYERS, Map, read_map, read_sides
from verify.kernel.intervals import LINE, MAX_DIMENSION, ZERO, Interval, read_box
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.approximation.floors import RELU, degree
from verify.kernel.rules.formulas.scalar import direction
from verify.kernel.rules.readouts.images import AVOIDABLE, COLLARED, read_codomain
from verify.kernel.rules.readouts.wiring import is_wired, read_wiring

# The models are continuous maps from the domain to the space, and are dense among all such maps. A null space is the
# readout's image.
UNIVERSAL = Claim("universal", ("features", "domain", "core", "readout", "space"))

# The core's networks are dense among continuous maps from R^inputs to R^outputs.
DENSE_CORE = Claim("dense-core", ("core",))

PAPER = "Kratsios and Bilokopytov (2020)"
NARROW_RELU = "Hanin and Sellke (2017): deep ReLU networks of width m + n are dense"
SHALLOW = "Leshno, Lin, Pinkus and Schocken (1993): one hidden layer is dense if σ is not a polynomial"


@dataclass(frozen=True)
class Core:
    inputs: int
    outputs: int
    widths: list[int]
    activations: list[Expression]
    grow: str

    @property
    def bends(self) -> list[int]:
        """The hidden layers whose activations are not written as affine."""
        return [k for k, activation in enumerate(self.activations) if degree(activation) not in (0, 1)]


def read_core(data: Any, context: Context) -> Core:
    require(data.keys() == {"inputs", "outputs", "hidden", "grow"}, "a core has inputs, outputs, hidden and grow")
    require(data["grow"] in ("depth", "width", "blocks", "any") and len(data["hidden"]) <= MAX_LAYERS, "a bad core")
    require(all(layer.keys() == {"width", "activation"} for layer in data["hidden"]), "a bad hidden layer")
    context.spend(1000 * len(data["hidden"]))
    inputs, outputs, *widths = (
        integer(size, 1, MAX_DIMENSION)
        for size in (data["inputs"], data["outputs"], *(h["width"] for h in data["hidden"]))
    )
    return Core(inputs, outputs, widths, [context.expression(h["activation"], 1) for h in data["hidden"]], data["grow"])


@dataclass(frozen=True)
class Architecture:
    features: Map | None
    sides: list[Interval]
    core: Core
    readout: Map | None

    @property
    def inputs(self) -> int:
        return self.features.inputs if self.features else self.core.inputs


def read_architecture(statement: Statement, context: Context, any_core: bool = False) -> Architecture:
    """A wired core is rejected, unless the rule holds for `any_core`. It then sees the core's two sizes alone."""
    if any_core and is_wired(statement["core"]):
        wiring = read_wiring(statement["core"], context)
        core = Core(wiring.inputs, wiring.layers[wiring.last].size, [], [], wiring.grow)
    else:
        core = read_core(statement["core"], context)
    features, readout = (
        None if statement[k] is None else read_map(statement[k], context) for k in ("features", "readout")
    )
    require(features is None or features.outputs == core.inputs, "the feature map does not fit the core")
    require(readout is None or readout.inputs == core.outputs, "the readout does not fit the core")
    if statement["space"] is not None:
        require(readout is not None, "without a readout the space is R^n, and is written null")
        read_codomain(statement["space"], readout.outputs if readout else 0)
    sides = read_sides(statement["domain"], features.inputs if features else core.inputs)
    return Architecture(features, sides, core, readout)


def require_passes(activation: Expression, evidence: Evidence, context: Context) -> None:
    """It is continuous on R and smooth with a non-zero slope on a window, where it can imitate the identity."""
    bound(activation, [LINE], evidence["defined"], context)
    window = read_box([evidence["window"]])
    (branch,) = hinted_branches(activation, window, (), context)
    require(ZERO not in bound(derivative(branch), window, None, context), "the slope may vanish on the window")


def _values(expression: Expression, points: Sequence[object], context: Context) -> list[Interval]:
    return [value(at(expression, [str(rational(point))]), context) for point in points]


def _require_not_polynomial(activation: Expression, evidence: Evidence, context: Context) -> None:
    """Its difference from some polynomial, or its slope, is bounded on a tail and yet not constant."""
    (tail,) = read_box([evidence["tail"]])
    if evidence["polynomial"] is None:
        require(all(rational(point) in tail for point in evidence["points"]), "the slope is known on the tail alone")
        (branch,) = hinted_branches(activation, [tail], (), context)
        rest = derivative(branch)
    else:
        polynomial = context.expression(evidence["polynomial"], 1)
        require(degree(polynomial) is not None, "that is not written as a polynomial")
        rest = subtract(activation, polynomial)
    require(not tail.is_bounded and bound(rest, [tail], evidence["bound"], context).is_bounded, "it may be unbounded")
    first, second = _values(rest, evidence["points"], context)
    require(ZERO not in first - second, "it may be constant")


def _require_not_affine(activation: Expression, evidence: Evidence, context: Context) -> None:
    a, b = map(rational, evidence["points"])
    left, right, centre = _values(activation, [a, b, (a + b) / 2], context)
    require(ZERO not in left + right - centre - centre, "the activation may be affine")


def _working_layer(statement: Statement, evidence: Evidence, context: Context) -> tuple[Core, int]:
    """The hidden layer that does the approximating, once every layer is shown able to pass values on."""
    core = read_core(statement["core"], context)
    for activation, given in zip(dict.fromkeys(core.activations), evidence["passes"], strict=True):
        require_passes(activation, given, context)
    return core, integer(evidence["layer"], 0, len(core.widths) - 1)


@proves("wide-core", DENSE_CORE)
def wide_core(statement: Statement, evidence: Evidence, context: Context) -> None:
    core, layer = _working_layer(statement, evidence, context)
    require(core.grow == "width", "the layers cannot be widened")
    _require_not_polynomial(core.activations[layer], evidence["not_polynomial"], context)
    context.cite(SHALLOW)


@proves("residual-core", DENSE_CORE)
def residual_core(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The state holds the input and a running total, to which each block adds one unit of a shallow network."""
    core, _ = _working_layer(statement, evidence, context)
    (width,), (activation,) = core.widths, core.activations
    require(core.grow == "blocks" and width >= core.inputs + core.outputs, "the state is too narrow")
    _require_not_polynomial(activation, evidence["not_polynomial"], context)
    context.cite(SHALLOW)


def repeated_layer(statement: Statement, evidence: Evidence, context: Context) -> tuple[Expression, int]:
    """The working layer's activation, and its width less m + n. Earlier layers carry the input, later the output."""
    core, layer = _working_layer(statement, evidence, context)
    require(core.grow == "depth", "the layers cannot be repeated")
    before, (width, *later), activation = core.widths[:layer], core.widths[layer:], core.activations[layer]
    require(all(w >= core.inputs for w in before) and all(w >= core.outputs for w in later), "a layer is too narrow")
    return activation, width - core.inputs - core.outputs


@proves("deep-core", DENSE_CORE)
def deep_core(statement: Statement, evidence: Evidence, context: Context) -> None:
    """One layer is wide enough to be dense when repeated."""
    activation, spare = repeated_layer(statement, evidence, context)
    if activation == RELU and spare >= 0:
        context.cite(NARROW_RELU)
    elif spare == 1:
        _require_not_polynomial(activation, evidence["not_polynomial"], context)
        context.cite("Kidger and Lyons (2020): deep networks of width m + n + 1 are dense if σ is not a polynomial")
    else:
        require(spare >= 2, "the working layer is too narrow")
        _require_not_affine(activation, evidence["not_affine"], context)
        context.cite("Kidger and Lyons (2020): deep networks of width m + n + 2 are dense if σ is not affine")


def pointwise_function(graph: Map) -> Expression:
    """The one function that a map of one layer applies to every coordinate."""
    (layer,) = graph.layers
    if layer.op != "activation":
        require(layer.op == "formula" and graph.inputs == graph.outputs == 1, "the map is not one activation")
    function: Expression = layer["expression"] if layer.op == "activation" else layer["expressions"][0]
    return function


@proves("regular-ends", UNIVERSAL)
def regular_ends(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The repaired Theorems 3.3 and 3.10. A box is connected, simply connected and locally path-connected."""
    model, space = read_architecture(statement, context, any_core=True), statement["space"]
    if model.core.grow != "any":
        context.derive(DENSE_CORE(statement["core"]), "proved", evidence["core"])
    if model.features:
        context.derive(INJECTIVE(model.features, model.sides), "proved", evidence["features"])
    theorem, repairs = "Theorem 3.3", []
    if model.readout and "monotone" in evidence:
        direction(pointwise_function(model.readout), LINE, evidence["monotone"], context, strict=False)
        require("avoidable" not in evidence, "the dimension count needs a section")
        repairs = ["the inverse of ρ(t) ± εt in place of a section"]
    elif model.readout:
        lifts = COVERING if evidence["covering"] else SECTION
        context.derive(lifts(model.readout, [LINE]), "proved", evidence["readout"])
        repairs = ["the domain locally path-connected"] if lifts is COVERING else []
    if space is not None and "avoidable" in evidence:
        require(not evidence["covering"], "the dimension count needs a section")
        context.derive(AVOIDABLE(model.readout, space, model.inputs), "proved", evidence["avoidable"])
        theorem, repairs = "Theorem 3.10", ["dim S < dim Y − m"]
    elif space is not None:
        context.derive(COLLARED(model.readout, space), "proved", evidence["collared"])
    # The paper does not state the repaired theorems, so it is not cited for them.
    ours = f"This project's version (docs/rules/universality.md) of {theorem} of {PAPER}, with {' and '.join(repairs)}"
    context.cite(ours if repairs else f"{PAPER}, {theorem}")
