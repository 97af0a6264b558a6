"""What torch's comparisons, truth values, whole numbers and look-ups compute, where they depend on the input."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from verify.maps.models import operations, switches
from verify.maps.models.builder import Builder, Operand, Signal, Unsupported, Wires, require_size
from verify.maps.models.pointwise import combine, scale
from verify.maps.models.torch_operators import OPERATORS, Call

RELATIONS = ("gt", "ge", "lt", "le", "eq", "ne")
ROUNDINGS = {"floor": switches.floor, "ceil": switches.ceiling, "trunc": switches.truncated, "round": switches.rounded}
# On whole numbers these are what they are on the reals.
WHOLE = (
    "add",
    "sub",
    "rsub",
    "mul",
    "neg",
    "abs",
    "sum",
    "prod",
    "cumsum",
    "maximum",
    "minimum",
    "amax",
    "amin",
    "clamp",
    "clamp_min",
    "clamp_max",
)
WIDE_INTEGERS = ("int32", "int64")
LOOK_UPS = ("gather", "index", "index_select", "embedding", "take")


def _truth(call: Call, name: str) -> Operand:
    """Whether an argument is not zero."""
    operand = getattr(call, name)
    if not isinstance(operand, Signal):
        return np.asarray(operand) != 0
    if call.dtypes[name] == "bool":
        return operand
    return switches.compare(call.builder, "ne", operand, 0, "float" not in call.dtypes[name])


def _logic(call: Call) -> Signal:
    if call.kind != "bool":  # of whole numbers, the bitwise operators take each bit
        raise Unsupported
    a = _truth(call, "self")
    if call.operator.endswith("not"):
        return switches.negation(call.builder, a)
    b = _truth(call, "other")
    if call.operator.endswith("xor"):
        return switches.compare(call.builder, "ne", a, b, are_whole=True)
    is_both = call.operator.endswith(("and", "mul", "minimum"))
    return (switches.both if is_both else switches.either)(call.builder, a, b)


def _quantifier(call: Call) -> Signal:
    truths, axes = _truth(call, "self"), getattr(call, "dim", None)
    if axes == []:
        raise Unsupported
    counted = truths if call.operator == "any" else switches.negation(call.builder, truths)
    count = operations.reduction(call.builder, "sum", counted, [axes] if isinstance(axes, int) else axes, False)
    return switches.compare(call.builder, "gt" if call.operator == "any" else "le", count, 0, are_whole=True)


def _division(call: Call) -> Signal:
    mode = getattr(call, "rounding_mode", "trunc" if call.operator == "fmod" else "floor")
    x = Signal(call.builder.wires(call.x))
    if mode == "trunc":
        quotient = switches.truncated(call.builder, combine(call.builder, "/", x, call.other))
    else:
        quotient = switches.quotient(call.builder, x, call.other, call.are_whole)
    if call.operator in ("remainder", "fmod"):
        return combine(call.builder, "-", x, combine(call.builder, "*", quotient, call.other))
    return quotient


def _rounding(call: Call) -> Signal:
    if getattr(call, "decimals", 0):
        raise Unsupported
    return ROUNDINGS[call.operator](call.builder, call.x)


def _is_floor(builder: Builder, x: Signal) -> bool:
    value = builder.value(x)
    return value > 0 and builder.layers[value - 1].op == "floor"


def _cast(call: Call) -> Signal:
    """To truth values or to whole numbers."""
    name = {"copy": "src", "fill": "value"}.get(call.operator, "self")
    x, source = getattr(call, name), call.dtypes.get(name)
    if source is None or not isinstance(x, Signal) or (call.kind not in ("bool", *WIDE_INTEGERS) and source != "bool"):
        raise Unsupported
    if call.kind == "bool":
        x = _truth(call, name)
    elif "float" in source and not _is_floor(call.builder, x):
        x = switches.truncated(call.builder, x)
    return Signal(np.broadcast_to(x.wires, call.shape))


def _choice(call: Call) -> Signal:
    if call.operator == "threshold":
        return switches.choose(
            call.builder, switches.compare(call.builder, "gt", call.x, call.threshold), [call.value, call.x]
        )
    condition, *options = (
        (call.mask, call.x, call.value) if call.operator == "masked_fill" else (call.condition, call.other, call.self)
    )
    if not isinstance(condition, Signal):
        return Signal(np.where(condition, call.builder.wires(options[1]), call.builder.wires(options[0])))
    return switches.choose(call.builder, condition, options)


def _bin_number(call: Call) -> Signal:
    """How many knots lie below each entry. That is what a binary search finds, under the guard that they are sorted."""
    knots = call.boundaries if call.operator == "bucketize" else call.sorted_sequence
    if getattr(call, "sorter", None) is not None:
        raise Unsupported
    table, x = call.builder.wires(knots), call.builder.wires(call.self)
    require_size([x.size, table.shape[-1]])
    if table.shape[-1] > 1:
        call.require_false(switches.compare(call.builder, "gt", Signal(table[..., :-1]), Signal(table[..., 1:])))
    relation = "ge" if call.right or getattr(call, "side", None) == "right" else "gt"
    row = table if table.ndim == 1 else table[..., None, :]
    passed = switches.compare(call.builder, relation, Signal(x[..., None]), Signal(row))
    return operations.reduction(call.builder, "sum", passed, [-1], False)


def _look_up(call: Call) -> Signal:
    """The table's wires are picked once for each value of the index, and once to see where each index goes."""
    table = call.builder.wires(call.x)
    table, axis = table.ravel() if call.operator == "take" else table, getattr(call, "dim", 0)
    indices = (
        call.indices if call.operator == "index" else [call.indices if call.operator == "embedding" else call.index]
    )
    moving = [k for k, index in enumerate(indices) if isinstance(index, Signal)]
    are_masks = any(isinstance(index, np.ndarray) and index.dtype == bool for index in indices)
    if len(moving) != 1 or are_masks or not table.ndim or not call.are_indices_whole:
        raise Unsupported
    index, axis = indices[moving[0]], moving[0] if call.operator == "index" else axis % table.ndim
    require_size([max(table.shape[axis], index.wires.size), table.size // table.shape[axis]])
    require_size([table.shape[axis], *call.shape])

    def picked(entries: Wires, numbers: Wires) -> Wires:
        if call.operator == "gather":
            return np.asarray(torch.tensor(entries).gather(axis, torch.tensor(numbers)).numpy())
        if call.operator != "index":
            return entries.take(numbers, axis)
        key: Any = tuple(numbers if item is index else slice(None) if item is None else item for item in indices)
        return np.asarray(entries[key])

    count = np.arange(index.wires.size)
    lengths = [count.size if k == axis else length for k, length in enumerate(table.shape)]
    counting = np.broadcast_to(count.reshape([-1 if k == axis else 1 for k in range(table.ndim)]), lengths)
    if call.operator in ("index", "take"):  # these count a negative index from the end
        wraps = switches.compare(call.builder, "lt", index, 0, are_whole=True)
        shifted = combine(call.builder, "+", index, scale(call.builder, wraps, table.shape[axis]))
    else:
        shifted = index
    chooser = Signal(shifted.wires.ravel()[picked(counting, count.reshape(index.shape))])
    options = [Signal(picked(table, np.full(index.shape, k))) for k in range(table.shape[axis])]
    return switches.choose(call.builder, chooser, list(options))


LOGIC = [f"{kind}_{name}" for kind in ("logical", "bitwise") for name in ("and", "or", "xor", "not")]
SWITCHING: Mapping[str, Callable[[Call], Signal]] = {
    **dict.fromkeys(
        RELATIONS, lambda call: switches.compare(call.builder, call.operator, call.x, call.other, call.are_whole)
    ),
    **dict.fromkeys(LOGIC, _logic),
    **dict.fromkeys(("any", "all"), _quantifier),
    **dict.fromkeys(ROUNDINGS, _rounding),
    **dict.fromkeys(("remainder", "fmod", "floor_divide"), _division),
    **dict.fromkeys(("sign", "sgn"), lambda call: switches.sign(call.builder, call.x)),
    **dict.fromkeys(("where", "masked_fill", "threshold"), _choice),
    **dict.fromkeys(("searchsorted", "bucketize"), _bin_number),
    **dict.fromkeys(LOOK_UPS, _look_up),
}


def switched(call: Call) -> Signal:
    """The result of an operator that has no continuous reading.

    Beyond the fields of any `Call`, it has the result's `shape` and its dtype as `kind`, the arguments' `dtypes`,
    whether they `are_whole` and `are_indices_whole`, and `require_false`, which takes the violations of a guard.
    """
    name = call.operator
    if name in SWITCHING:
        return SWITCHING[name](call)
    if name == "div" and getattr(call, "rounding_mode", None):
        return _division(call)
    if name in ("_to_copy", "copy", "fill") and "float" not in call.kind:
        return _cast(call)
    if call.kind == "bool" and name in ("add", "mul", "maximum", "minimum") and getattr(call, "alpha", 1) == 1:
        return _logic(call)
    if name in WHOLE and call.kind in WIDE_INTEGERS and call.are_whole:
        found: Signal = OPERATORS[name](call)
        return found
    raise Unsupported
