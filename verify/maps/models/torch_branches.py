"""Recording a call whose route depends on its input, where one tape can stand for every route.

Three idioms are followed. `x[mask]` keeps all its rows, and `y[mask] = z` then writes the true ones. A branch whose
other side raises is a guard. And `if mask.any():` may skip work, if that changes nothing where the mask is empty.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch

from verify.tape.data import Escape, Frame, Node, Tape, Value

ITEM = "aten::_local_scalar_dense"
MAX_BRANCH_LINES = 32
# With an empty mask, each of these operators gives back one of its arguments: the mask's name, and that argument's.
MASKED_WRITES = {"aten::masked_fill": ("mask", "self"), "aten::where": ("condition", "other")}

Line: TypeAlias = tuple[Frame, ...]
Instead: TypeAlias = Callable[[Node, Callable[..., Any], Sequence[Any], Mapping[str, Any]], Any]


class Mask(NamedTuple):
    """Truth values that depend on the input, and index a tensor from this axis on."""

    value: Value
    axis: int

    def spread(self, axes: int) -> tuple[int, ...]:
        """The mask's shape, for broadcasting against a tensor with that many axes."""
        return (1,) * self.axis + self.value.shape + (1,) * (axes - self.axis - len(self.value.shape))

    def rows(self, shape: Sequence[int]) -> tuple[int, ...]:
        """The shape of what a mask that is all true picks from a tensor of this shape."""
        return *shape[: self.axis], self.value.array.size, *shape[self.axis + len(self.value.shape) :]


def mask_of(node: Node) -> Mask | None:
    """The mask in `x[mask]` or `x[mask] = y`, if it is the only index and depends on the input."""
    if node.functional not in ("aten::index", "aten::index_put") or node.arguments.get("accumulate"):
        return None
    given = [Mask(index, axis) for axis, index in enumerate(node.arguments["indices"]) if index is not None]
    is_mask = len(given) == 1 and given[0].value.dtype == "bool" and given[0].value.depends and given[0].value.shape
    return given[0] if is_mask else None


def initialised(node: Node, operator: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Runs an operator. What `empty` leaves in new memory may be NaN, and differs from run to run, so it gets zeros."""
    result = operator(*args, **kwargs)
    return result.zero_() if node.operator.startswith(("aten::empty", "aten::new_empty")) else result


@dataclass
class _AllRows:
    """Runs operators as if every mask picked all rows, and gives the branches on some lines a forced outcome."""

    forced: Mapping[Line, bool] = field(default_factory=dict)

    def __call__(self, node: Node, operator: Callable[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        if node.operator == ITEM and node.inputs[0].depends and node.inputs[0].dtype == "bool":
            return self.forced.get(node.frames[-1:], operator(*args, **kwargs))
        mask = mask_of(node)
        if mask is None:
            return initialised(node, operator, args, kwargs)
        x = args[0]
        is_true = args[1][mask.axis].reshape(mask.spread(x.ndim))
        if node.functional == "aten::index":  # zeros are the likeliest to pass the checks that follow
            kept = torch.where(is_true, x, torch.zeros_like(x)) if node.inputs[0].depends else x.clone()
            return kept.reshape(mask.rows(x.shape)).contiguous()
        written = torch.where(is_true, args[2].expand(mask.rows(x.shape)).reshape(x.shape).to(x.device), x)
        return x.copy_(written) if node.written else written


def makers_of(tape: Tape) -> dict[Value, Node]:
    return {value: node for node in tape.nodes for value in node.outputs if value is not None}


def signatures(tape: Tape, empty: frozenset[bytes] = frozenset()) -> dict[Value, bytes]:
    """A digest of how each value is computed, with no write through the masks whose digests are `empty`."""
    found: dict[Value, bytes] = {}

    def digest(item: object) -> bytes:
        if isinstance(item, Value):
            if item not in found:
                found[item] = digest([item.dtype, item.index if item.depends else item.array])
            return found[item]
        if isinstance(item, np.ndarray):
            return sha256(repr(item.shape).encode() + item.tobytes()).digest()
        return sha256(b"".join(map(digest, item)) if isinstance(item, list) else repr(item).encode()).digest()

    for node in tape.nodes:
        outputs = [value for value in node.outputs if value is not None and value.depends]
        mask, kept = mask_of(node), None
        if mask and node.functional == "aten::index_put" and digest(mask.value) in empty:
            kept = node.arguments["self"]
        elif (names := MASKED_WRITES.get(node.functional)) and digest(node.arguments[names[0]]) in empty:
            kept = node.arguments[names[1]]
        for k, value in enumerate(outputs):
            is_same = isinstance(kept, Value) and (kept.shape, kept.dtype) == (value.shape, value.dtype)
            found[value] = digest(kept if is_same else [node.functional, node.overload, k, *node.arguments.values()])
    for value in tape.outputs:
        digest(value)
    return found


class Branch(NamedTuple):
    """A truth value that Python saw. If it is `mask.any()`, then `mask` is that."""

    node: Node
    outcome: bool
    mask: Value | None
    escape: Escape

    @property
    def line(self) -> Line:
        return self.node.frames[-1:]


def _branches(tape: Tape) -> list[Branch]:
    found, makers = [], makers_of(tape)
    for escape in tape.escapes:
        node = tape.nodes[escape.position - 1] if escape.position else None
        if escape.kind == "branch" and node and node.operator == ITEM and node.outputs == [escape.value]:
            maker = makers.get(node.inputs[0])
            is_any = maker is not None and maker.operator == "aten::any" and maker.overload in ("", "default")
            if escape.value is not None and escape.value.dtype == "bool":
                mask = maker.inputs[0] if maker and is_any else None
                found.append(Branch(node, bool(escape.value.array), mask, escape))
    return found


def _unfollowed(tape: Tape) -> Escape | None:
    """The first escape that is neither a mask nor a branch on a truth value."""
    branches = {branch.escape for branch in _branches(tape)}
    for escape in tape.escapes:
        if escape not in branches and not (escape.kind == "shape" and escape.detail == "aten::index"):
            return escape
    picks = (node for node in tape.nodes if node.operator == "aten::index" and mask_of(node) is None)
    for node in picks:
        if any(
            index is not None and index.depends and index.dtype in ("bool", "uint8")
            for index in node.arguments["indices"]
        ):
            return Escape("shape", node.operator, node.frames, 0)
    return None


def _skips_nothing(full: Tape, short: Tape, line: Line) -> bool:
    """Whether the two compute the same, and make the same checks, when the masks tested on this line are empty."""
    empty: frozenset[bytes] = frozenset()
    tested = [branch.mask for branch in _branches(full) if branch.line == line]
    for mask in tested:  # a mask's digest depends on the earlier ones being empty
        if mask is None:
            return False
        empty |= {signatures(full, empty)[mask]}
    ours, theirs = signatures(full, empty), signatures(short, empty)
    checks = {(ours[branch.node.inputs[0]], branch.outcome or branch.line == line) for branch in _branches(full)}
    if any((theirs[b.node.inputs[0]], b.outcome or b.line == line) not in checks for b in _branches(short)):
        return False
    return [ours[value] for value in full.outputs] == [theirs[value] for value in short.outputs]


class Routes(NamedTuple):
    """A tape that stands for every input on which its `guards`, the nodes of some branches, have these outcomes."""

    tape: Tape
    guards: dict[Node, bool]


def record_routes(record: Callable[[Instead], Tape]) -> Routes | Escape:
    """Record the call, and again with the branches on each line turned; or say why one tape cannot stand for it."""
    skips: dict[Line, bool] = {}
    checked: set[Line] = set()
    tape = record(_AllRows())
    while (escape := _unfollowed(tape)) is None:
        branch = next((branch for branch in _branches(tape) if branch.line not in checked), None)
        if branch is None:
            return Routes(tape, {each.node: each.outcome for each in _branches(tape) if each.line not in skips})
        if len(checked) == MAX_BRANCH_LINES:
            return branch.escape
        checked.add(branch.line)
        other = record(_AllRows(skips | {branch.line: not branch.outcome}))
        if other.escapes[-1].kind == "raised":
            continue
        if branch.mask is None:
            return branch.escape
        skips[branch.line] = True
        tape = record(_AllRows(skips))
        short = other if branch.outcome else record(_AllRows(skips | {branch.line: False}))
        if not _unfollowed(tape) and (_unfollowed(short) or not _skips_nothing(tape, short, branch.line)):
            return branch.escape
    return escape
