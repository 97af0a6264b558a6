"""Maps as case files give them: `formula = "..."`, or `layers = [...]` with exact weights."""

from fractions import Fraction
from typing import Any

import numpy as np

from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.kernel.graph import FIELDS
from verify.kernel.intervals import MAX_DIMENSION
from verify.maps.formula import FUNCTIONS, read_formula
from verify.maps.graph import Graph, ModelLayer, activation
from verify.maps.spec import Spec


def read_graph(spec: Spec) -> Graph:
    """Read `formula`, or `layers` and, unless the first layer's matrix shows it, the number of `inputs`.

    A layer is a table with an `op` and that operation's fields. `from` lists the values that it reads, 0 being the
    input and k the output of layer k; by default it reads the layer before. An `op` such as "relu" is an activation.
    """
    if "formula" in spec and "layers" in spec:
        raise spec.error("layers", "give either a formula or layers, not both")
    if "layers" not in spec:
        with spec.field("formula"):
            return Graph.of_formula(read_formula(spec.text("formula")))
    layers = [_read_layer(table, number) for number, table in enumerate(spec.tables("layers"), 1)]
    if not layers:
        raise spec.error("layers", "the list is empty")
    first = layers[0]
    shown = first.op in ("affine", "exp_affine") and "inputs" not in spec
    matrix = first.fields.get("weight", first.fields.get("generator"))
    inputs = matrix.shape[1] if shown else spec.integer("inputs", low=1, high=MAX_DIMENSION)
    with spec.field("layers"):
        graph = Graph(inputs, tuple(layers), free_is_assumed=True)
        if unused := sorted(set(range(1, len(layers))) - set(graph.exact.needed(0, len(layers)))):
            raise InputError(f"layer {unused[0]} does not lead to the output")
    return graph


def _read_layer(spec: Spec, number: int) -> ModelLayer:
    op = spec.choice("op", [*FIELDS, *FUNCTIONS])
    labels: dict[str, Any] = {
        "sources": spec.integers("from", [] if op == "constant" else None, high=number - 1),
        "name": spec.text("name", f"layer {number}"),
    }
    if op not in FIELDS or (op == "prelu" and "weight" not in spec):
        with spec.field("op"):
            return activation(_scalar(f"{op}(x)"), kind=op, **labels)
    fields: dict[str, Any] = {}
    for name in FIELDS[op]:
        fields[name] = _read_field(spec, op, name, fields)
    # Only the weights that are written exist: a bias that is left out stays zero.
    weights = frozenset(name for name in ("weight", "bias", "generator") if name in fields and name in spec)
    free = weights if op != "standardize" and spec.boolean("trainable", True) else frozenset()
    return ModelLayer(op, fields, trained=bool(free), free=free, **labels)


def _scalar(text: str) -> Expression:
    formula = read_formula(text)
    if formula.inputs != 1 or len(formula.outputs) != 1:
        raise InputError("expected one function of x alone")
    return formula.outputs[0]


def _read_field(spec: Spec, op: str, name: str, earlier: dict[str, Any]) -> Any:
    if name in ("expression", "expressions"):
        with spec.field("formula"):
            return _scalar(spec.text("formula")) if name == "expression" else read_formula(spec.text("formula")).outputs
    if name in ("weight", "generator"):
        return spec.array(name, axes=None if op == "conv" else 2 if "affine" in op else 1)
    if name == "base":
        return spec.array(name, axes=2)
    if name == "bias" and earlier:
        return spec.array(name, np.zeros(len(next(iter(earlier.values()))), np.int64), axes=1)
    if name == "bias":
        return spec.array(name, axes=1)
    if name == "epsilon":
        return spec.number(name, Fraction(1, 10**5))
    if name in ("width", "repeat"):
        return spec.integer(name, low=1) if name == "width" else spec.integer(name, 1, low=1)
    if name in ("strides", "pads", "dilations"):
        axes = len(earlier["shape"]) - 1
        return spec.integers(name, [0, 0] * axes if name == "pads" else [1] * axes)
    return spec.integers(name)
