"""A tape as JSON data, for its way from the audit's worker. Calls of modules are left out."""

from __future__ import annotations

import base64
from typing import TYPE_CHECKING, Any

import numpy as np

from .data import Escape, Frame, Node, Tape, Value

if TYPE_CHECKING:
    from .data import Array

LISTS = ("inputs", "outputs", "cotangents", "gradients")


def _packed(array: Array) -> list[Any]:
    return [array.dtype.str, list(array.shape), base64.b64encode(array.tobytes()).decode()]


def _unpacked(dtype: str, shape: list[int], text: str) -> Array:
    return np.frombuffer(base64.b64decode(text), dtype).reshape(shape)


def encode(tape: Tape) -> dict[str, Any]:
    frames: dict[Frame, int] = {}

    def numbered(chain: tuple[Frame, ...]) -> list[int]:
        return [frames.setdefault(frame, len(frames)) for frame in chain]

    def item(part: object) -> object:
        if isinstance(part, Value):
            return {"value": part.index}
        if isinstance(part, np.ndarray):
            return {"array": _packed(part)}
        return [item(each) for each in part] if isinstance(part, list) else part

    def node(each: Node) -> list[Any]:
        arguments = {name: item(part) for name, part in each.arguments.items()}
        head = [each.operator, each.overload, arguments, item(each.outputs), numbered(each.frames)]
        return [*head, list(each.written), each.backward, list(map(node, each.parts)), item(each.results)]

    data = {
        "framework": tape.framework,
        "values": [[_packed(each.array), each.dtype, each.depends, each.origin, each.name] for each in tape.values],
        "nodes": list(map(node, tape.nodes)),
        "escapes": [
            [e.kind, e.detail, numbered(e.frames), e.position, item(e.value), e.backward] for e in tape.escapes
        ],
    }
    return {**data, **{name: item(getattr(tape, name)) for name in LISTS}, "frames": list(map(list, frames))}


def decode(data: dict[str, Any]) -> Tape:
    frames = [Frame(*frame) for frame in data["frames"]]
    values = [Value(index, _unpacked(*array), *rest) for index, (array, *rest) in enumerate(data["values"])]

    def chain(numbers: list[int]) -> tuple[Frame, ...]:
        return tuple(frames[number] for number in numbers)

    def item(part: Any) -> Any:
        if isinstance(part, dict):
            return values[part["value"]] if "value" in part else _unpacked(*part["array"])
        return [item(each) for each in part] if isinstance(part, list) else part

    def node(fields: list[Any]) -> Node:
        operator, overload, arguments, outputs, numbers, written, backward, parts, results = fields
        head = operator, overload, {name: item(part) for name, part in arguments.items()}, item(outputs), chain(numbers)
        return Node(*head, None, tuple(written), backward, list(map(node, parts)), item(results))

    escapes = [
        Escape(kind, detail, chain(numbers), position, None, item(value), backward)
        for kind, detail, numbers, position, value, backward in data["escapes"]
    ]
    lists = {name: item(data[name]) for name in LISTS}
    return Tape(data["framework"], values, list(map(node, data["nodes"])), escapes=escapes, **lists)
