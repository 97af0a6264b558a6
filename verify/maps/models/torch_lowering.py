"""From the tape of a torch call to layers. This is where the run is idealised: a cast rounds nothing, and so on."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map

from verify.errors import InputError
from verify.maps.models import operations, pointwise, radial, torch_constants
from verify.maps.models.builder import Builder, Operand, Signal, Unsupported, Wires
from verify.maps.models.ends import START, is_inside
from verify.maps.models.pointwise import Comparison
from verify.maps.models.torch_makers import Makers
from verify.maps.models.torch_norms import Norm, Norms
from verify.maps.models.torch_operators import COMPARISONS, OPERATORS
from verify.tape.data import DETACH, MOVES, ModuleCall, Node, Tape, Value, moved, place

CONSTANT = -1  # the wire of an entry that does not depend on the input
# Operators that copy entries around, or write zeros, with the arguments that hold those entries.
COPYING: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(("clone", "flip", "roll", "repeat", "index", "index_select", "gather", "take"), ("self",)),
    **dict.fromkeys(("channel_shuffle", "pixel_shuffle", "pixel_unshuffle", "masked_select", "im2col"), ("self",)),
    **dict.fromkeys(("tril", "triu", "diag_embed"), ("self",)),
    **{f"{kind}{axes}d": ("self",) for kind in ("upsample_nearest", "_upsample_nearest_exact") for axes in (1, 2, 3)},
    **{f"{kind}_pad{axes}d": ("self",) for kind in ("reflection", "replication") for axes in (1, 2, 3)},
    **dict.fromkeys(("cat", "stack"), ("tensors",)),
    **dict.fromkeys(("slice_scatter", "select_scatter", "diagonal_scatter"), ("self", "src")),
    **dict.fromkeys(("index_copy", "masked_scatter"), ("self", "source")),
    **dict.fromkeys(("constant_pad_nd", "index_fill"), ("self", "value")),
    "index_put": ("self", "values"),
}
CASTS = {"copy": "src", "_to_copy": "self", "fill": "value"}
# Any other operator is lowered by way of torch's own definition of it, if it has one.
KNOWN = frozenset(f"aten::{name}" for name in (*OPERATORS, *COPYING, *CASTS))
EQUALITIES = ("aten::eq", "aten::ne")
ZERO_IS_FREE = 3  # added to wires while an operator copies them, so that a zero which it writes is none of them


def _is_layer(call: ModuleCall) -> bool:
    return call.is_leaf and call.type.startswith("torch.")


def single(item: Any) -> Any:
    """A scalar as torch rounds it for an operator that is not in float64."""
    with np.errstate(over="ignore"):
        if isinstance(item, np.ndarray) and item.dtype == np.float64:
            return item.astype(np.float32)
        return float(np.float32(item)) if isinstance(item, float) else item


class Lowering:
    def __init__(self, tape: Tape, builder: Builder) -> None:
        self.tape, self.builder = tape, builder
        (x,) = tape.inputs
        self.wires: dict[Value, Wires] = {x: builder.input.wires.reshape(x.shape)}
        self.constants: dict[Value, Any] = {}
        self.makers = Makers()
        self.comparisons: dict[tuple[tuple[int, ...], bytes], Comparison] = {}  # by the shape and wires of the mask
        parameters = [value for value in tape.values if value.requires_grad and not value.depends]
        self.views = {value: value for value in parameters}  # the parameter of which each is a view
        self.trained = set(parameters)  # the constants that are computed from one
        self.exact_constants = torch_constants.ExactConstants(self.makers) if builder.request.exact else None
        self.uses: Counter[Value] = Counter()
        self.labelled: Node | None = None  # the parts of an operator's definition all get its name
        self.random = {tape.nodes[escape.position - 1] for escape in tape.escapes if escape.kind == "random"}

    def run(self) -> None:
        cuts = defaultdict(list)
        for flag, name in self.builder.request.names.items():
            calls = [call for call in self.tape.calls if self.is_outermost(call, name)]
            if flag == START:
                calls = [call for call in calls if any(value.depends for value in call.inputs)][:1]
            for call in calls if flag == START else calls[-1:]:
                cuts[call.start if flag == START else call.stop].append((flag, call))
        for position, node in enumerate([*self.tape.nodes, None]):
            for flag, call in cuts[position]:
                self.cut(flag, call.inputs if flag == START else call.outputs)
            if node is not None:
                self.lower(node, node)
        self.builder.parameters = [self.constant(value) for value, count in self.uses.items() if count == 1]
        self.builder.dtypes |= {value.dtype for value in self.wires}

    def is_outermost(self, call: ModuleCall, name: str) -> bool:
        """Whether the name is that of this module or of one that holds it, and of none that is running around it."""
        inside = [bool(each.path) and is_inside(each.path, name) for each in (*self.tape.stack(call.parent), call)]
        return inside[-1] and not any(inside[:-1])

    def cut(self, flag: str, values: Sequence[Value]) -> None:
        self.builder.name, self.builder.kind = self.builder.request.names[flag], "rearrangement"
        self.builder.trained = False
        for value in filter(self.wires.__contains__, values):
            self.wires[value] = self.builder.pin(self.operand(value)).wires
        self.builder.end_at(flag, list(map(self.operand, values)))

    def constant(self, value: Value) -> Any:
        """A copy, since the tape shares the memory of large weights."""
        if value not in self.constants:
            maker = self.makers.get(value)
            is_view = maker is not None and value in self.views
            self.constants[value] = (
                moved(maker, [self.constant(maker.inputs[0])]) if maker and is_view else value.array.copy()
            )
            is_computed = maker is not None and not is_view
            if self.exact_constants and is_computed and (exact := self.exact_constants.refined(value)) is not None:
                self.builder.note(torch_constants.NOTE)
                self.constants[value] = exact
        return self.constants[value]

    def operand(self, item: Any) -> Operand:
        if not isinstance(item, Value):
            return item
        if item not in self.wires:
            return self.constant(item)
        wires = self.wires[item].copy()
        if (wires == CONSTANT).any():
            trained = self.builder.trained
            self.builder.trained |= item in self.trained
            wires[wires == CONSTANT] = self.builder.wires(item.array[wires == CONSTANT])
            self.builder.trained = trained
        return Signal(wires)

    def lower(self, node: Node, named: Node) -> bool:
        """Add the layers of a node, which is `named` or a part of its definition. Says whether all are known."""
        inputs, outputs = node.inputs, [value for value in node.outputs if value is not None]
        self.makers |= dict.fromkeys(outputs, node)
        is_trained = not self.trained.isdisjoint(inputs)
        if node.operator in MOVES:
            self.move(node, is_trained)
            return True
        self.uses.update(self.views[value] for value in inputs if node is named and value in self.views)
        depends = any(value.depends for value in outputs) and any(value in self.wires for value in inputs)
        # What is computed from a random number is no constant, though the tape takes it for one.
        follows_random = any(value in self.wires and not value.depends for value in inputs)
        if self.exact_constants and node.operator == "aten::zeros_like" and outputs[0].is_float:
            # An autoregressive inverse starts from these, and its first pass must be read as the later ones are.
            self.wires[outputs[0]] = self.builder.wires(outputs[0].array)
            return True
        if self.is_test_of_finiteness(node) or not (depends or follows_random or node in self.random):
            self.trained.update(outputs if is_trained else ())
            return True
        self.label(named, is_trained)
        operands = tree_map(self.operand, node.arguments)
        try:
            found = None if node in self.random or node.outputs[0] is None else self.compute(node, operands)
        except Unsupported:
            found = None
        except InputError as error:
            raise InputError(f"{self.builder.name} ({self.builder.kind}): {error}") from None
        if found is None and node.parts and node not in self.random and self.expand(node, named):
            return True
        self.label(named, is_trained)
        name, sources = named.functional.replace("::", "."), tree_leaves(operands)
        signals = dict(zip(outputs, found if isinstance(found, tuple) else [found], strict=False))
        for output in (value for value in outputs if value.array.size):
            signal = known if isinstance(known := signals.get(output), Signal) else None
            self.wires[output] = (signal or self.builder.unknown(name, sources, output.shape)).wires.reshape(
                output.shape
            )
        if isinstance(found, Comparison):
            self.comparisons[outputs[0].shape, self.wires[outputs[0]].tobytes()] = found
        return found is not None

    def is_test_of_finiteness(self, node: Node) -> bool:
        """Whether it asks if a tensor is NaN or infinite, and every real input gets the answer that was recorded."""
        name, x, other = node.functional, node.arguments.get("self"), node.arguments.get("other")
        is_infinite = isinstance(other, float) and np.isinf(other)
        if name not in ("aten::isnan", "aten::isinf") and not (name in EQUALITIES and (other is x or is_infinite)):
            return False
        expected = name == ("aten::eq" if other is x else "aten::ne")
        if x in self.wires and node.outputs[0] and (node.outputs[0].array == expected).all():
            with suppress(Unsupported):
                return bool(pointwise.finite(self.builder, self.operand(x)))
        return False

    def move(self, node: Node, is_trained: bool) -> None:
        output, inputs = node.outputs[0], node.inputs
        assert output is not None
        self.trained.update([output] if is_trained else ())
        if any(value in self.wires for value in inputs):
            arrays = [self.wires[value] if value in self.wires else np.full(value.shape, CONSTANT) for value in inputs]
            if ((wires := moved(node, arrays)) != CONSTANT).any():
                self.wires[output] = wires
        if len(inputs) == 1 and inputs[0] in self.views and node.operator != DETACH:
            self.views[output] = self.views[inputs[0]]
        else:
            self.uses.update(self.views[value] for value in inputs if value in self.views)

    def expand(self, node: Node, named: Node) -> bool:
        """Lower torch's definition of an operator that is not in the tables."""
        if not all(self.lower(part, named) for part in node.parts) or len(node.results) != len(node.outputs):
            return False
        pairs = [(output, result) for output, result in zip(node.outputs, node.results, strict=True) if output]
        if any(result is None or result.shape != output.shape for output, result in pairs):
            return False
        self.wires |= {output: self.wires[result] for output, result in pairs if result in self.wires}
        return True

    def label(self, node: Node, is_trained: bool) -> None:
        """One of torch's own modules without children is one layer; elsewhere each operator is."""
        builder, operator = self.builder, node.operator.partition("::")[2]
        call = None if node.call is None else self.tape.calls[node.call]
        builder.trained, builder.line = is_trained, place(node.frames)
        if call and _is_layer(call):
            kind = call.type.rpartition(".")[2]
            builder.name, builder.kind = call.path or kind, kind.removeprefix("Parametrized")
        elif node is not self.labelled:
            builder.name = f"{call.path if call else ''}.{operator}#{len(builder.layers) + 1}".lstrip(".")
            builder.kind = operator
        self.labelled = node

    def compute(self, node: Node, operands: dict[str, Any]) -> Signal | Comparison | tuple[Signal, ...]:
        namespace, _, name = node.functional.partition("::")
        builder, result = self.builder, node.outputs[0]
        if namespace != "aten" or result is None or not result.array.size:
            raise Unsupported
        signals = [value for value in node.inputs if value in self.wires]
        for value in signals if result.is_float else ():
            if value.is_float and not (name == "copy" and value is node.arguments["self"]):
                builder.cast(value.dtype, result.dtype)
        if name in CASTS and result.is_float:
            return Signal(np.broadcast_to(builder.wires(operands[CASTS[name]]), result.shape))
        dtype = result.dtype if result.is_float or not signals else signals[0].dtype
        if dtype != "float64":
            operands = {key: single(item) for key, item in operands.items()}
        is_layer = node.call is not None and _is_layer(self.tape.calls[node.call])
        if name in COPYING and (name == "clone" or not is_layer):
            return self.copy(node, name, operands)
        if name in ("mul", "div") and (norm := Norms(self.makers).read(node)) and norm.x in self.wires:
            return self.normalised(norm)
        if name == "where" and (vector := self.tested_for_zero(node)):
            return radial.unless_zero(builder, vector, operands["self"], operands["other"])
        operands = {key: builder.receive(item) for key, item in operands.items()}
        if name in COPYING:
            return builder.settle(self.copy(node, name, operands))
        is_empty = any(not value.array.size for value in node.inputs)
        is_empty |= "dim" in operands and not node.inputs[0].shape  # there is no axis to run along
        if name not in OPERATORS or is_empty or not (result.is_float or name in COMPARISONS):
            raise Unsupported
        for key in ("condition", "mask"):
            if isinstance(mask := operands.get(key), Signal):
                operands[key] = self.comparisons.get((mask.shape, mask.wires.tobytes()), mask)
        first = next(iter(operands.values()))
        found: Signal | Comparison | tuple[Signal, ...] = OPERATORS[name](
            SimpleNamespace(**operands | {"x": first, "builder": builder, "operator": name})
        )
        return found

    def copy(self, node: Node, name: str, operands: dict[str, Any]) -> Signal:
        """Run the operator itself on the wires, as floats, which every such operator takes."""

        def carried(operand: Any) -> Any:
            found = torch.tensor(self.builder.wires(operand) + ZERO_IS_FREE, dtype=torch.float64)
            return found if isinstance(operand, Signal | np.ndarray) else found.item()

        def setting(operand: Any) -> Any:
            if isinstance(operand, Signal):
                raise Unsupported
            return torch.tensor(operand) if isinstance(operand, np.ndarray) else operand

        if operands.get("accumulate"):
            raise Unsupported
        given = {key: item for key, item in operands.items() if key not in ("memory_format", "sparse_grad", "out")}
        arguments = [tree_map(carried if key in COPYING[name] else setting, item) for key, item in given.items()]
        wires = getattr(torch.ops.aten, name)(*arguments).long().numpy() - ZERO_IS_FREE
        if (wires == -ZERO_IS_FREE).any():
            wires[wires == -ZERO_IS_FREE] = self.builder.wires(np.float32(0))
        return Signal(wires)

    def tested_for_zero(self, choice: Node) -> Signal | None:
        """The y of a condition that all entries of y are zero, along the last axis."""
        condition = choice.arguments["condition"]
        every = self.makers.made_by(condition, "prod") or self.makers.made_by(condition, "all")
        equal = self.makers.made_by(every.get("self"), "eq")
        if not equal or isinstance(equal["other"], Value) or equal["other"] != 0 or equal["self"] not in self.wires:
            return None
        vector: Signal = self.operand(equal["self"])
        return vector if condition.shape == (*vector.shape[:-1], 1) else None

    def normalised(self, norm: Norm) -> Signal:
        builder, x = self.builder, self.builder.receive(self.operand(norm.x))
        found = operations.blockwise(builder, norm.op, x, norm.axes, epsilon=norm.epsilon)
        if norm.bias == 1:
            return found
        return builder.layer("standardize", [found], found.shape, weight=np.array([norm.bias]), epsilon=0, repeat=1)
