"""Guards: clamps, small added constants and choices between two arms. Each can be taken out of a replay."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from verify.tape.balls import balls, floats
from verify.tape.data import Frame, Value, place
from verify.tape.primitives.elementwise import INFINITY, softplus_or_identity
from verify.tape.replay import Replay
from verify.tape.steps import Compute, Slots, Step

# An added constant up to this size is taken for an ε.
LARGEST_EPSILON = 1e-2
CLAMPS = {"aten::clamp", "aten::clamp_min", "aten::clamp_max", "aten::hardtanh"}
EXTREMES = {"aten::maximum", "aten::minimum", "jax::max", "jax::min"}
SUMS = {"aten::add", "aten::sub", "jax::add", "jax::sub"}
# With the places of their arms among the arguments.
CHOICES = {"aten::where": (1, 2), "jax::select_n": (1, 2), "aten::masked_fill": (0,), "aten::index_put": (0,)}


@dataclass(frozen=True)
class Guard:
    """Steps of one line, each with the operand that it would pass on unguarded.

    `kind` is clamp, epsilon, branch, or threshold for that of `softplus`, which passes its operand on when it bites.
    """

    kind: str
    kept: tuple[tuple[Step, Value], ...]

    @property
    def step(self) -> Step:
        return self.kept[0][0]

    def bites(self, slots: Slots) -> bool:
        """Whether a step's result differs from its operand."""
        pairs = ((floats(slots[step.wanted[0][1]]), floats(slots[value])) for step, value in self.kept)
        return self.kind in ("epsilon", "threshold") or any((result != operand).any() for result, operand in pairs)


def _unguarded(step: Step, value: Value) -> Compute:
    if step.node.functional == "aten::softplus":
        beta = step.node.arguments["beta"]
        return lambda slots: (softplus_or_identity(balls(slots[value]), beta, INFINITY),)
    return lambda slots: (np.broadcast_to(slots[value], step.wanted[0][1].shape),)


def without(guards: Iterable[Guard]) -> dict[Step, Compute]:
    """The changes that take them out."""
    return {step: _unguarded(step, value) for guard in guards for step, value in guard.kept}


def _is_epsilon(item: object) -> bool:
    if isinstance(item, Value):
        return not item.depends and np.unique(item.array).size == 1 and _is_epsilon(float(item.array.flat[0]))
    return isinstance(item, float) and 0 < abs(item) <= LARGEST_EPSILON


def _ways_out(step: Step) -> Iterator[tuple[str, int]]:
    """Each with the place of the operand to keep."""
    name, operands = step.node.functional, list(step.node.arguments.values())
    if name in CLAMPS or name == "jax::clamp":
        yield "clamp", int(name == "jax::clamp")
    elif name in EXTREMES:
        varying = [index for index in (0, 1) if operands[index].depends]
        yield from (("clamp" if len(varying) == 1 else "branch", index) for index in varying)
    elif name in SUMS:
        yield from (("epsilon", kept) for kept in (0, 1)[: 1 + name.endswith("add")] if _is_epsilon(operands[1 - kept]))
    elif name == "aten::softplus":
        yield "threshold", 0
    elif name in CHOICES:
        yield from (("branch", index) for index in CHOICES[name])


def guards(replay: Replay) -> list[Guard]:
    found: dict[tuple[Frame | None, str, str, int, bool], list[tuple[Step, Value]]] = defaultdict(list)
    for step in replay.varying:
        is_plain = set(step.inputs) <= set(step.node.inputs)  # and no mere alias of its definition's result
        for kind, index in _ways_out(step) if is_plain and step.wanted[0][1].is_float else ():
            kept = list(step.node.arguments.values())[index]
            if isinstance(kept, Value) and kept.is_float:
                key = place(step.owner.frames), step.node.functional, kind, index, bool(step.owner.backward)
                found[key].append((step, kept))
    return [Guard(key[2], tuple(pairs)) for key, pairs in found.items()]
