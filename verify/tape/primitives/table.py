"""The table of primitives, and how a node's arguments are matched to an entry."""

import inspect
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from verify.tape.data import Node

Function = TypeVar("Function", bound=Callable[..., object])

# Arguments that change no entry's exact value. A result takes its shape and dtype from the recorded one.
IGNORED = frozenset(
    {"keepdim", "dtype", "new_dtype", "out_dtype", "output_dtype", "input_dtype", "index_dtype", "out_int32"}
    | {"half_to_float", "weak_type", "preferred_element_type", "precision", "accuracy", "algorithm", "driver"}
    | {"layout", "device", "pin_memory", "non_blocking", "memory_format", "sharding", "out_sharding", "use_magma"}
    | {"sparse_grad", "check_errors", "stable", "is_stable", "sorted", "compute_mode"}
)


class Primitive(NamedTuple):
    """It takes so many `operands` by position, or None for all of a JAX equation's, and its `options` by name."""

    function: Callable[..., object]
    operands: int | None
    options: frozenset[str]
    required: frozenset[str]
    takes_floats: bool
    reads_first: bool


class Binding(NamedTuple):
    primitive: Primitive
    operands: list[Any]
    options: dict[str, Any]


TABLE: dict[str, list[Primitive]] = defaultdict(list)


def primitive(torch: str = "", jax: str = "", takes_floats: bool = False) -> Callable[[Function], Function]:
    """Enter a function under its names in each framework, separated by spaces.

    Its parameters before `/` are the node's first arguments, and the others go by the framework's names. `recorded`
    gets the real run's outputs, and a first operand called `_` is not computed. Floats arrive as balls, but with
    `takes_floats` a large constant is left as it is.
    Several outputs are returned as a tuple, in which one that is seldom needed may be a function without arguments.
    """

    def enter(function: Function) -> Function:
        parameters = inspect.signature(function).parameters.values()
        kinds = [each.kind for each in parameters]
        named = [each for each in parameters if each.kind in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY)]
        entry = Primitive(
            function,
            None if inspect.Parameter.VAR_POSITIONAL in kinds else kinds.count(inspect.Parameter.POSITIONAL_ONLY),
            frozenset(each.name for each in named),
            frozenset(each.name for each in named if each.default is each.empty),
            takes_floats,
            next(iter(parameters)).name != "_",
        )
        for namespace, names in (("aten", torch), ("prims", torch), ("jax", jax)):
            for name in names.split():
                TABLE[f"{namespace}::{name}"].append(entry)
        return function

    return enter


def bind(node: Node) -> Binding | None:
    """The first entry that accounts for every argument of the node."""
    given = [(name, item) for name, item in node.arguments.items() if not (item is None and name in node.written)]
    for entry in TABLE.get(node.functional, ()):
        count = sum(name.isdigit() for name, _ in given) if entry.operands is None else entry.operands
        options = {name: item for name, item in given[count:] if name in entry.options}
        if "recorded" in entry.options:
            options["recorded"] = tuple(None if value is None else value.array for value in node.outputs)
        left = {name for name, item in given[count:] if item is not None} - entry.options - IGNORED
        if len(given) >= count and not left and entry.required <= options.keys():
            operands = [item if place or entry.reads_first else None for place, (_, item) in enumerate(given[:count])]
            return Binding(entry, operands, options)
    return None
