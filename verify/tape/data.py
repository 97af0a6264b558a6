"""A tape: the operators that one call ran, in order, with their arguments, real results and source lines.

Each value is assigned once. A write in place makes a new value, and a later read through any view of that memory is a
node of its own, which says where each entry comes from. So a reader needs no notion of storage.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Iterator, NamedTuple, Sequence

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

MAX_NODES = 200_000
MAX_ENTRIES = 2**27  # of computed values; weights and views of them cost nothing

# The tape's own operators. Each only moves entries, and `moved` carries it out.
VIEW = "tape::view"  # self, size, stride, offset: counted in the row-major entries of self
GATHER = "tape::gather"  # sources, index: an array of places in the row-major entries of the sources, joined
DETACH = "tape::detach"  # self: the same entries, but the framework passes no gradient through them
MOVES = (VIEW, GATHER, DETACH)
# It computes nothing, and marks a JAX function whose derivative the user has declared.
CUSTOM_RULE = "tape::custom_rule"

# Why a tape is not the whole function.
ESCAPES = {
    "branch": "branches on a value",
    "shape": "makes a shape that depends on values",
    "outside": "computes outside the framework",
    "thread": "hands work to another thread",
    "random": "draws random numbers",
    "unreadable": "uses a tensor that cannot be recorded",
    "raised": "raises an exception",
    "limit": "is too large to record",
}
# After these the tape is still the function, on the inputs that take the same branches and give the same shapes.
CONDITIONS = ("branch", "shape")


class Frame(NamedTuple):
    file: str
    line: int
    function: str
    code: str
    module: str  # as imported: geoopt.manifolds.lorentz.math


@dataclass(eq=False)
class Value:
    """An array of the real run. Floats that NumPy lacks, such as bfloat16, are held exactly in float32."""

    index: int  # in `Tape.values`
    array: Array = field(repr=False)
    dtype: str
    depends: bool  # whether some entry may depend on an input's entries
    origin: str = "computed"  # or input, parameter, buffer, constant, cotangent
    name: str = ""  # of a parameter or buffer
    requires_grad: bool = False  # of a value that is not computed

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def is_float(self) -> bool:
        return "float" in self.dtype


@dataclass(eq=False)
class Node:
    """One operator. Its arguments are values, numbers, strings (a dtype is "float32"), None, or lists of those."""

    operator: str  # with its namespace: aten::add_
    overload: str
    arguments: dict[str, Any]  # by the schema's names and in its order, defaults included
    # What it returned, with None for an absent tensor; then the arguments that it overwrote and did not return.
    outputs: list[Value | None]
    frames: tuple[Frame, ...] = ()  # outermost first; a backward node starts with those of its forward operator
    call: int | None = None  # the innermost running module, in `Tape.calls`
    written: tuple[str, ...] = ()  # the arguments that it overwrote
    backward: str = ""  # in the backward pass, the step that ran it: TanhBackward0
    # The framework's own definition of the operator by simpler ones, and the values of those that stand for `outputs`.
    parts: list[Node] = field(default_factory=list, repr=False)
    results: list[Value | None] = field(default_factory=list, repr=False)

    @property
    def functional(self) -> str:
        """The operator that returns what this one writes: aten::add for aten::add_."""
        in_place = self.written and self.operator.endswith("_") and not self.operator.endswith("__")
        return self.operator[:-1] if in_place else self.operator

    @property
    def inputs(self) -> list[Value]:
        return list(values_in(list(self.arguments.values())))


@dataclass(eq=False)
class ModuleCall:
    """One call of a torch module. It ran `Tape.nodes[start:stop]`; its inputs and outputs exist at those two places."""

    path: str  # as in `named_modules`; a module outside the recorded one goes by its type
    type: str  # torch.nn.modules.linear.Linear
    is_leaf: bool  # it has no children but parametrisations
    parent: int | None
    start: int
    inputs: list[Value]
    stop: int = 0
    outputs: list[Value] = field(default_factory=list)


@dataclass(eq=False)
class Escape:
    kind: str  # a key of `ESCAPES`
    detail: str
    frames: tuple[Frame, ...]
    position: int  # how many nodes came before
    call: int | None = None
    value: Value | None = None  # of a branch: the integers or truth values that Python saw
    backward: bool = False

    def __str__(self) -> str:
        subject = "backward pass" if self.backward else "function"
        return f"the {subject} {ESCAPES[self.kind]} ({self.detail}){where(self.frames)}"


@dataclass(eq=False)
class Tape:
    framework: str
    values: list[Value] = field(default_factory=list, repr=False)
    nodes: list[Node] = field(default_factory=list, repr=False)
    inputs: list[Value] = field(default_factory=list)
    outputs: list[Value] = field(default_factory=list)
    # With a backward pass: for each input, the gradient of Σ cotangent·output, or None where none arrived.
    cotangents: list[Value | None] = field(default_factory=list)
    gradients: list[Value | None] = field(default_factory=list)
    weight_gradients: list[Value] = field(default_factory=list)  # of the parameters, where those were asked for
    calls: list[ModuleCall] = field(default_factory=list, repr=False)
    escapes: list[Escape] = field(default_factory=list)

    def stack(self, call: int | None) -> list[ModuleCall]:
        """The modules that were running, outermost first, given the `call` of a node or an escape."""
        return [] if call is None else [*self.stack(self.calls[call].parent), self.calls[call]]


def values_in(argument: object) -> Iterator[Value]:
    if isinstance(argument, Value):
        yield argument
    elif isinstance(argument, list):
        for item in argument:
            yield from values_in(item)


def is_frameworks(frame: Frame) -> bool:
    """`torch.distributions` is a library like any other, written on top of torch."""
    return frame.module.partition(".")[0] in ("torch", "jax") and not frame.module.startswith("torch.distributions")


def place(frames: Sequence[Frame]) -> Frame | None:
    """The innermost frame outside the framework; failing that, the innermost."""
    outside = [frame for frame in frames if not is_frameworks(frame)]
    return (outside or frames)[-1] if frames else None


def where(frames: Sequence[Frame]) -> str:
    """The end of a sentence, such as " at layer.py:12"."""
    frame = place(frames)
    return f" at {frame.file}:{frame.line}" if frame else ""


def strided(flat: Array, size: Sequence[int], stride: Sequence[int], offset: int) -> Array:
    """The view whose entry i is flat[offset + i·stride]."""
    if 0 in size:
        return np.empty(size, flat.dtype)
    if (
        offset + sum((length - 1) * step for length, step in zip(size, stride)) >= flat.size
        or min([offset, *stride]) < 0
    ):
        raise ValueError("a view reaches outside its array")
    return np.lib.stride_tricks.as_strided(flat[offset:], size, [step * flat.strides[0] for step in stride])


def moved(node: Node, arrays: Sequence[Array]) -> Array:
    """The result of one of `MOVES`, with arrays of any kind standing for `node.inputs`. It may share their memory."""
    given = node.arguments
    if node.operator == VIEW:
        return strided(arrays[0].reshape(-1), given["size"], given["stride"], given["offset"])
    if node.operator == GATHER:
        flat = np.concatenate([array.reshape(-1) for array in arrays]) if len(arrays) > 1 else arrays[0].reshape(-1)
        picked: Array = flat[given["index"].reshape(-1)]
        return picked.reshape(given["index"].shape)
    if node.operator == DETACH:
        return arrays[0]
    raise ValueError(f"{node.operator} does more than move entries")
