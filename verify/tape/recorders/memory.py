"""Which value each entry of a tensor's storage holds, through any views and writes in place."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..data import GATHER, VIEW, Node, Value, moved, strided

if TYPE_CHECKING:
    from ..data import Array, Frame
    from .writer import Writer

UNSEEN = -1
SHIFT = 32  # an entry's code is its value's index, shifted by this, plus its place in that value


class Layout(NamedTuple):
    size: tuple[int, ...]
    stride: tuple[int, ...]
    offset: int

    @property
    def entries(self) -> int:
        return math.prod(self.size)

    @property
    def end(self) -> int:
        return self.offset + 1 + sum((length - 1) * step for length, step in zip(self.size, self.stride))

    @property
    def is_row_major(self) -> bool:
        steps = enumerate(self.stride)
        return all(self.size[axis] == 1 or step == math.prod(self.size[axis + 1 :]) for axis, step in steps)


class Memory:
    """One storage. Most are written once and read whole, so the table of single entries is made only on demand."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.latest: tuple[Layout, Value] | None = None
        self.unlisted: list[tuple[Layout, Value]] = []  # writes that `codes` does not show yet
        self.codes: Array = np.empty(0, np.int64)
        self.reads: dict[Layout, Value] = {}  # since the latest write
        self.borrowed: list[Value] = []  # whose arrays are the storage itself
        self.has_depended = False  # whether it ever held a value that depends on an input
        self.is_foreign = False  # whether something other than torch owns it, and can read it unseen

    def write(self, layout: Layout, value: Value) -> None:
        if self.unlisted and self.unlisted[-1][0] == layout:
            self.unlisted.pop()
        self.unlisted.append((layout, value))
        self.latest, self.reads = (layout, value), {layout: value}
        self.has_depended |= value.depends

    def copy_borrowed(self) -> None:
        """To be called before the storage is overwritten."""
        for value in self.borrowed:
            value.array = value.array.copy()
        self.borrowed = []

    def knows(self, layout: Layout) -> bool:
        if self.latest is None:
            return False
        return layout in self.reads or self._is_inside_latest(layout) or bool((self._codes(layout) != UNSEEN).all())

    def depends(self, layout: Layout) -> bool:
        if layout in self.reads:
            return self.reads[layout].depends
        if self.latest and self._is_inside_latest(layout):
            return self.latest[1].depends
        indices = np.unique(self._codes(layout) >> SHIFT)
        return any(self.writer.tape.values[index].depends for index in indices if index != UNSEEN)

    def fill(self, layout: Layout, value: Value) -> None:
        """Let a constant supply those of these entries that no write has reached."""
        if self.latest is None:
            self.write(layout, value)
            return
        codes = self._codes(layout)
        unseen = codes == UNSEEN
        codes[unseen] = _codes_of(value)[unseen]
        if unseen.all():
            self.reads[layout] = value

    def read(self, layout: Layout, frames: tuple[Frame, ...], backward: str) -> Value:
        """The value of entries that are known. If it is no earlier value, a node makes it from those."""
        if layout not in self.reads:
            node = self._view(layout) if self._is_inside_latest(layout) else self._gather(layout)
            sources = node.inputs
            array = moved(node, [source.array for source in sources])
            value = self.writer.value(array, sources[0].dtype, any(source.depends for source in sources))
            if sources[0] in self.borrowed:
                self.borrowed.append(value)
            node.outputs, node.frames, node.backward = [value], frames, backward
            self.writer.add(node)
            if self.writer.nodes is not self.writer.tape.nodes:
                return value  # its node is a part of one operator's definition, which no other node may rely on
            self.reads[layout] = value
        return self.reads[layout]

    def _is_inside_latest(self, layout: Layout) -> bool:
        assert self.latest is not None
        whole = self.latest[0]
        return whole.offset <= layout.offset and layout.end <= whole.end and whole.is_row_major

    def _view(self, layout: Layout) -> Node:
        assert self.latest is not None
        whole, source = self.latest
        size, stride, offset = list(layout.size), list(layout.stride), layout.offset - whole.offset
        return Node(VIEW, "", {"self": source, "size": size, "stride": stride, "offset": offset}, [])

    def _gather(self, layout: Layout) -> Node:
        self.writer.reserve(layout.entries)
        codes = self._codes(layout).reshape(-1)
        indices, which = np.unique(codes >> SHIFT, return_inverse=True)
        sources = [self.writer.tape.values[index] for index in indices]
        starts = np.cumsum([0, *(source.array.size for source in sources)])
        index = starts[which] + (codes & (2**SHIFT - 1))
        return Node(GATHER, "", {"sources": sources, "index": index.reshape(layout.size)}, [])

    def _codes(self, layout: Layout) -> Array:
        end = max([layout.end, *(written.end for written, _ in self.unlisted)])
        if end > self.codes.size:
            self.writer.reserve(end - self.codes.size)
            self.codes = np.concatenate([self.codes, np.full(end - self.codes.size, UNSEEN, np.int64)])
        for written, value in self.unlisted:
            strided(self.codes, *written)[...] = _codes_of(value)
        self.unlisted = []
        return strided(self.codes, *layout)


def _codes_of(value: Value) -> Array:
    return (value.index << SHIFT) + np.arange(value.array.size, dtype=np.int64).reshape(value.shape)
