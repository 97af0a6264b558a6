"""Wired cores that lack something, however they grow: biases, or a way from one place of a picture to another."""

import math

from verify.kernel.bounds import at, value
from verify.kernel.core import Context, Evidence, Statement, refutes
from verify.kernel.intervals import ZERO, Interval
from verify.kernel.numbers import rational
from verify.kernel.rejection import require
from verify.kernel.rules.readouts.obstructions import require_two_values
from verify.kernel.rules.readouts.specialising import is_homogeneous
from verify.kernel.rules.readouts.universality import UNIVERSAL, Architecture, read_architecture
from verify.kernel.rules.readouts.wiring import Wiring, read_wiring


def _on_the_input(statement: Statement, evidence: Evidence, context: Context) -> tuple[Architecture, Wiring]:
    """The architecture and its core, which reads the input itself. Two targets lie twice the floor apart."""
    model = read_architecture(statement, context, any_core=True)
    require(model.features is None, "a feature map comes before the core")
    require_two_values(model, evidence, context)
    return model, read_wiring(statement["core"], context)


@refutes("pinned-origin", UNIVERSAL)
def pinned_origin(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The core takes 0 to 0 whatever its weights, so all models agree there."""
    model, wiring = _on_the_input(statement, evidence, context)
    require(all(ZERO in side for side in model.sides), "the origin is not in the domain")
    zeros = {0}
    for number, layer in wiring.layers.items():
        given = [source in zeros for source in layer.sources]
        is_zero = (any(given) if layer.op == "multiply" else all(given)) and not layer.fields.get("bias")
        if is_zero and layer.op == "activation":
            is_zero = value(at(layer["expression"], ["0"]), context) == Interval.point(ZERO)
        zeros |= {number} if is_zero else set()
    require(wiring.last in zeros, "the core may move the origin")


@refutes("homogeneous-core", UNIVERSAL)
def homogeneous_core(statement: Statement, evidence: Evidence, context: Context) -> None:
    """f(tx) = t·f(x) for t > 0, so no model is above 1/2 at x and below 1/2 further out on that ray."""
    model, wiring = _on_the_input(statement, evidence, context)
    require(model.readout is None and bool(rational(evidence["floor"]) * 2 <= 1), "this needs no readout, and 1/2")
    for layer in wiring.layers.values():
        is_linear = layer.op in ("dense", "conv", "gain", "add", "concat") and not layer.fields.get("bias")
        is_ray = layer.op == "activation" and is_homogeneous(layer["expression"], context)
        require(is_linear or is_ray, "a layer is not positively homogeneous")


@refutes("separate-places", UNIVERSAL)
def separate_places(statement: Statement, evidence: Evidence, context: Context) -> None:
    """With 1×1 convolutions alone, an output depends on the input at its own place, and there are other places."""
    model, wiring = _on_the_input(statement, evidence, context)
    last = model.readout.layers if model.readout else ()
    require(all(layer.op == "activation" for layer in last), "the readout may mix the places")
    places = set()
    for layer in wiring.layers.values():
        require(layer.op in ("conv", "gain", "activation", "add", "multiply"), "a layer may mix the places")
        if layer.op == "conv":
            is_pointwise = {*layer["kernel"], *layer["strides"]} == {1} and not any(layer["pads"])
            require(is_pointwise, "a convolution may mix the places")
            places.add(math.prod(layer["shape"][1:]))
    require(len(places) == 1 and 1 not in places, "the convolutions do not share several places")


@refutes("with-all-biases", UNIVERSAL)
def with_all_biases(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The core is a plain chain but for missing biases, and the larger family that has them all is not universal."""
    wiring = read_wiring(statement["core"], context)
    hidden = []
    for number, layer in wiring.layers.items():
        require(layer.sources == (number - 1,), "the core is not a chain")
        if layer.op == "dense":
            hidden.append({"width": layer.size, "activation": "x1"})
        else:
            require(layer.op == "activation" and wiring.layers[number - 1].op == "dense", "a layer is not plain")
            hidden[-1]["activation"] = layer["expression"]
    require(wiring.layers[wiring.last].op == "dense", "the core does not end with a dense layer")
    chain = {"inputs": wiring.inputs, "outputs": hidden.pop()["width"], "hidden": hidden, "grow": wiring.grow}
    context.derive({**statement, "core": chain}, "refuted", evidence["proof"])
