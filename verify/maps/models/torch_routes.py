"""Lowering a tape with switches, masks and guards. It is tried only where the plain lowering stops.

Near a switch, constants are not folded in floats: a spline's knots would then miss each other by a rounding error.
They are lowered like anything else, from the weights, so the kernel sees their exact values.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch.utils._pytree import tree_map

from verify.kernel.switches.sweep import needs
from verify.maps.models import switches
from verify.maps.models.builder import Builder, Signal, Unsupported, Wires
from verify.maps.models.pointwise import Comparison
from verify.maps.models.torch_branches import ITEM, Mask, Routes, makers_of, mask_of, signatures
from verify.maps.models.torch_lowering import CASTS, COPYING, KNOWN, Lowering, single
from verify.maps.models.torch_operators import ARITHMETIC, COMPARISONS
from verify.maps.models.torch_switches import LOOK_UPS, SWITCHING, switched
from verify.tape.data import MOVES, Node, Value
from verify.tape.recorders.torch_schemas import SHAPE_ONLY

KNOWN_WITH_SWITCHES = KNOWN | {f"aten::{name}" for name in SWITCHING}
ENTRY_BY_ENTRY = (*ARITHMETIC, *SWITCHING, *COPYING, *CASTS, "clamp", "clamp_min", "clamp_max")
MAX_EXACT_ENTRIES = 2**16
FOLDED_NOTE = "Some constants near its switches are taken as the model computes them, in floating point."
# For each wire, the wire of the mask entry that must be true for its row to exist; or one of these.
NO_ROW, SEVERAL_ROWS = -1, -2


def _name(node: Node) -> str:
    return node.functional.partition("::")[2]


def _outputs(node: Node) -> list[Value]:
    return [value for value in node.outputs if value is not None]


def is_switch(node: Node) -> bool:
    """Whether it may jump as the input moves."""
    jumps = (_name(node) in SWITCHING and _name(node) not in LOOK_UPS) or node.arguments.get("rounding_mode")
    outputs = [value for value in _outputs(node)[:1] if value.depends]
    return any(jumps or not value.is_float for value in outputs) or any(map(is_switch, node.parts))


def _merged(rows: Sequence[int]) -> int:
    distinct = set(rows) - {NO_ROW}
    return SEVERAL_ROWS if len(distinct) > 1 else distinct.pop() if distinct else NO_ROW


class RouteLowering(Lowering):
    def __init__(self, routes: Routes, builder: Builder) -> None:
        super().__init__(routes.tape, builder)
        self.guards, self.signatures = routes.guards, signatures(routes.tape)
        self.truths: dict[bytes, Wires] = {}  # by signature, so that a mask that is written twice is one mask
        self.violations: list[Signal] = []  # of the guards that are not yet attached to a value
        self.guarded_at = builder.line
        self.rows: list[Wires] = [np.full(builder.starts[1], NO_ROW)]
        self.results = [self.tape.outputs[k] for k in builder.final(range(len(self.tape.outputs)))]
        self.needed = self.needed_nodes()
        self.passages = self.narrow_passages()
        self.exact = self.exact_nodes()

    # The shape of the tape

    def needed_nodes(self) -> list[Node]:
        wanted, found = set(self.results), []
        for node in reversed(self.tape.nodes):
            if node in self.guards or not wanted.isdisjoint(_outputs(node)):
                found.append(node)
                wanted.update(node.inputs[node.operator in SHAPE_ONLY :])
        return found[::-1]

    def narrow_passages(self) -> set[Node]:
        """The nodes through whose result everything later passes. The graph gets a cut at each."""
        live, found = {value for value in self.results if value.depends}, set()
        for node in reversed(self.needed):
            if len(live) == 1 and live == set(_outputs(node)[:1]) and next(iter(live)).is_float:
                found.add(node)
            live -= set(_outputs(node))
            live.update(value for value in node.inputs[node.operator in SHAPE_ONLY :] if value.depends)
        return found

    def exact_nodes(self) -> set[Node]:
        """Those that compute the constants of the stretches with a switch, but for matrices that multiply."""
        ends = [0, *(k for k, node in enumerate(self.needed, 1) if node in self.passages), len(self.needed)]
        stretches = [self.needed[start:stop] for start, stop in pairwise(ends)]
        users = [node for stretch in stretches if any(map(is_switch, stretch)) for node in stretch]
        users = [node for node in users if node.operator in MOVES or _name(node) in ENTRY_BY_ENTRY]
        waiting = [value for node in users if any(value.depends for value in _outputs(node)) for value in node.inputs]
        makers, found = makers_of(self.tape), set[Node]()
        while waiting:
            value = waiting.pop()
            node = makers.get(value)
            if node and node not in found and value.is_float and not value.depends and node.operator not in SHAPE_ONLY:
                found.add(node)
                waiting += node.inputs
        return found

    # Nodes

    def run(self) -> None:
        super().run()
        self.finish_at(self.results)

    def cut(self, flag: str, values: Sequence[Value]) -> None:
        self.finish_at(values)
        super().cut(flag, values)

    def finish_at(self, values: Sequence[Value]) -> None:
        """The graph may end in these values, so they take the guards, and must not be rows of a mask."""
        values = [value for value in values if value in self.wires and value.array.size]
        if any(map(self.is_masked, values)):
            raise Unsupported
        self.attach_guards(values)

    def lower(self, node: Node, named: Node) -> bool:
        if node.operator == ITEM and node.inputs[0].depends:
            self.label(node, False)
            self.violations += self.guard(node.inputs[0], self.guards[node]) if node in self.guards else []
            self.guarded_at = self.builder.line if node in self.guards else self.guarded_at
            return True
        outputs = _outputs(node)
        if node is named and node.operator not in MOVES and not any(value.depends for value in outputs):
            return self.lower_constant(node)
        is_known = super().lower(node, named)
        for value in outputs:
            if value.dtype == "bool" and value in self.wires and value in self.signatures:
                self.wires[value] = self.truths.setdefault(self.signatures[value], self.wires[value])
        if node in self.passages and outputs[0] in self.wires:
            self.attach_guards(outputs[:1])
            self.wires[outputs[0]] = self.builder.pin(self.operand(outputs[0])).wires
        return is_known

    def lower_constant(self, node: Node) -> bool:
        """A constant is folded unless it is to be exact. Then one of its inputs is given wires for the while."""
        outputs, floats = _outputs(node), [value for value in node.inputs if value.is_float and value.array.size]
        is_wired = any(value in self.wires for value in node.inputs)
        rounds = bool(floats) and _name(node) not in (*COPYING, *CASTS)
        if node not in self.exact or not (is_wired or rounds):
            hidden = {value: self.wires.pop(value) for value in set(node.inputs) if value in self.wires}
            super().lower(node, node)
            self.wires |= hidden
            return True
        is_known = False
        if all(
            np.isfinite(value.array).all() and value.array.size <= MAX_EXACT_ENTRIES for value in [*floats, *outputs]
        ):
            lent = [] if is_wired else floats[:1]
            self.label(node, not self.trained.isdisjoint(node.inputs))
            self.wires |= {value: self.builder.wires(value.array) for value in lent}
            is_known = super().lower(node, node)
            for value in lent:
                del self.wires[value]
        if not is_known:
            self.builder.note(FOLDED_NOTE)
            for value in outputs:
                self.wires.pop(value, None)
        return True

    def compute(self, node: Node, operands: dict[str, Any]) -> Signal | Comparison | tuple[Signal, ...]:
        name, result = _name(node), node.outputs[0]
        if not node.functional.startswith("aten::") or result is None or not result.array.size:
            raise Unsupported
        if mask := mask_of(node):
            return self.masked(node, mask, operands)
        if name not in COMPARISONS:
            with suppress(Unsupported):
                return super().compute(node, operands)
        if any(not value.array.size for value in node.inputs):
            raise Unsupported
        call = self.call(node, operands)
        found = switched(call)
        if name in COMPARISONS:  # a choice by it may yet be continuous
            sides = (call.x, call.other) if name in ("gt", "ge") else (call.other, call.x)
            self.comparisons[result.shape, found.wires.tobytes()] = Comparison(*sides)
        return found

    def call(self, node: Node, operands: dict[str, Any]) -> SimpleNamespace:
        result, given = _outputs(node)[0], node.arguments
        ranked = [value for value in node.inputs if value.is_float and value.shape] or node.inputs
        if not any(value.dtype == "float64" for value in ranked):
            operands = {key: single(item) for key, item in operands.items()}
        has_fraction = any(value.is_float for value in node.inputs) or any(isinstance(x, float) for x in given.values())
        return SimpleNamespace(
            **operands,
            x=next(iter(operands.values())),
            builder=self.builder,
            operator=_name(node),
            shape=result.shape,
            dtypes={key: item.dtype for key, item in given.items() if isinstance(item, Value)},
            are_whole=not has_fraction,
            are_indices_whole=all(value.dtype in ("int32", "int64") for value in node.inputs[1:] if value.depends),
            require_false=lambda truths: self.violations.append(self.in_true_rows(truths)),
            kind=result.dtype,
        )

    # Masks

    def rows_of(self, wires: Wires) -> Wires:
        """The row of a mask to which each wire belongs."""
        builder = self.builder
        for layer in builder.layers[len(self.rows) - 1 :]:
            size = builder.starts[len(self.rows) + 1] - builder.starts[len(self.rows)]
            inputs = np.concatenate([self.rows[source] for source in layer.sources] or [np.zeros(0, int)])
            if (inputs == NO_ROW).all():
                self.rows.append(np.full(size, NO_ROW))
            else:
                exact, listed = layer.read([len(rows) for rows in self.rows]), inputs.tolist()
                self.rows.append(np.array([_merged([listed[j] for j in needs(exact, k)]) for k in range(size)]))
        return np.where(wires >= 0, np.concatenate(self.rows)[np.maximum(wires, 0)], NO_ROW)

    def is_masked(self, value: Value) -> bool:
        return bool((self.rows_of(self.wires[value]) != NO_ROW).any())

    def in_rows(self, signal: Signal, rows: Wires) -> Signal:
        """Declare the rows of the layer that was added last."""
        self.rows_of(signal.wires)
        self.rows[-1] = np.broadcast_to(rows, signal.shape).ravel()
        return signal

    def masked(self, node: Node, mask: Mask, operands: dict[str, Any]) -> Signal:
        """`x[mask]` is all of x. Rows must then stay apart until each is written back through its own mask entry."""
        x = self.builder.wires(operands["self"])
        truths = np.broadcast_to(self.wires[mask.value].reshape(mask.spread(x.ndim)), x.shape)
        outer = self.rows_of(truths)
        if not ((self.rows_of(x) == NO_ROW) | (self.rows_of(x) == outer)).all() or (truths < 0).any():
            raise Unsupported
        if _name(node) == "index":
            return self.in_rows(self.builder.layer("select", [Signal(x)], x.shape, indices=np.arange(x.size)), truths)
        written = np.broadcast_to(self.builder.wires(operands["values"]), mask.rows(x.shape)).reshape(x.shape)
        rows = self.rows_of(written)
        if not (
            (rows == truths) | ((rows == NO_ROW) & self.is_one_row(written.reshape(mask.rows(x.shape)), mask))
        ).all():
            raise Unsupported
        return self.in_rows(switches.choose(self.builder, Signal(truths), [Signal(x), Signal(written)]), outer)

    def is_one_row(self, wires: Wires, mask: Mask) -> bool:
        """Whether what is written from outside the mask is the same in every row, and so fits any number of them."""
        outside = np.where(self.rows_of(wires) == NO_ROW, wires, NO_ROW)
        return bool((outside == outside.take([0], mask.axis)).all())

    # Guards

    def guard(self, condition: Value, outcome: bool) -> Iterator[Signal]:
        """Truth values that are all false exactly if the condition has this outcome. Each keeps to one row."""
        maker = self.makers.get(condition)
        name, given = (_name(maker), maker.arguments) if maker else ("", {})
        inner = given.get("self")
        if isinstance(inner, Value) and inner.dtype == "bool" and inner in self.wires:
            if name in ("logical_not", "bitwise_not"):
                yield from self.guard(inner, not outcome)
                return
            if name == ("all" if outcome else "any"):
                yield from self.guard(inner, outcome)
                return
        truths = self.operand(condition)
        if maker and name in COMPARISONS:  # min(x) < c is false if each x < c is, and so on
            extreme = self.makers.made_by(inner, "min" if (name in ("lt", "le")) != outcome else "max")
            is_scalar = not getattr(given["other"], "shape", ())
            if extreme.keys() == {"self"} and extreme["self"] in self.wires and is_scalar:
                truths = switched(self.call(maker, tree_map(self.operand, given | extreme)))
        yield self.in_true_rows(switches.negation(self.builder, truths) if outcome else truths)

    def in_true_rows(self, truths: Signal) -> Signal:
        """The truth values, made false in the rows that a mask does not pick."""
        while ((rows := self.rows_of(truths.wires)) != NO_ROW).any():
            if (rows < 0).any():
                raise Unsupported
            truths = self.in_rows(
                switches.choose(self.builder, Signal(rows), [np.float32(0), truths]), self.rows_of(rows)
            )
        return truths

    def attach_guards(self, values: Sequence[Value]) -> None:
        if not (self.violations and values):
            return
        builder = self.builder
        builder.name, builder.kind, builder.trained = f"guard#{len(builder.layers) + 1}", "guard", False
        builder.line = self.guarded_at or builder.line
        conditions = Signal(np.concatenate([violation.wires.ravel() for violation in self.violations]))
        for value in values:
            self.wires[value] = builder.layer("guard", [self.operand(value), conditions], value.shape).wires
        self.violations = []
