"""The single maps of a family: their verdicts, and a quick look at each in floats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np
from flint import fmpq

from verify.checks import injectivity, readouts
from verify.checks.scalar import points as numbers
from verify.checks.spaces import points, proposals
from verify.checks.spaces.common import FORMULA_STEPS, formula, names, sides_of, spelled
from verify.kernel.core import Context, Statement
from verify.kernel.expressions import Expression
from verify.kernel.intervals import Interval
from verify.kernel.rules.parameters import FOR_EVERY, Family, read_family
from verify.kernel.spaces.sets import Space
from verify.kernel.spaces.subjects import outputs_at
from verify.maps.graph import Graph
from verify.maps.numeric import Floats, evaluate, to_float
from verify.maps.tangents import directional
from verify.results import Proposal

Values = tuple[fmpq, ...]

SAMPLES = 2048
NOISE = 1e-11  # relative to the usual size of a determinant


@dataclass(frozen=True)
class Question:
    """The parameters are the last inputs of `graph` and of `inverse`. A range that is None is asked for."""

    property: str
    graph: Graph
    domain: Space
    space: Space | None
    inverse: Graph | None
    parameters: dict[str, Interval | None]

    def statement(self, ranges: Sequence[Interval]) -> Statement:
        claim, _ = proposals.SEARCHES[self.property]
        third = {"space": spelled(self.space), "inverse": self.inverse and self.inverse.statement()}
        inner = claim(self.graph.statement(), spelled(self.domain), *(third[name] for name in claim.fields[2:]))
        listed = [{"name": name, "range": str(side)} for name, side in zip(self.parameters, ranges, strict=True)]
        return FOR_EVERY(listed, inner)

    def family(self, ranges: Sequence[Interval]) -> Family:
        """As the kernel reads it; raises `Rejected` for a map that is too large to write out."""
        statement = dict(self.statement(ranges))
        maps = {"map": self.graph.exact} | ({"inverse": self.inverse.exact} if self.inverse else {})
        spaces = {"domain": self.domain} | ({"space": self.space} if self.space else {})
        inner = {**statement["statement"], **maps, **spaces}
        return read_family(statement | {"statement": inner}, Context(steps=FORMULA_STEPS))


class Look(Enum):
    """What samples of a map show, mostly by the sign of its Jacobian determinant."""

    KEEPS = auto()  # orientation, or gives its input back
    REVERSES = auto()
    FAILS = auto()
    UNCLEAR = auto()


class Members:
    def __init__(self, question: Question, family: Family, seed: int) -> None:
        self.question, self.family, self.seed = question, family, seed
        self.verdicts: dict[Values, Proposal] = {}

    def fixed(self, graph: Graph, outputs: Sequence[Expression], values: Values) -> Graph:
        """A formula keeps the names of its functions."""
        inputs, outputs = graph.inputs - len(values), graph.formula.outputs if graph.formula else outputs
        return formula(inputs, outputs_at(outputs, [*names(inputs), *map(str, values)]))

    def verdict(self, values: Values) -> Proposal:
        if values not in self.verdicts:
            question, family = self.question, self.family
            inverse = question.inverse and self.fixed(question.inverse, family.inverse, values)
            graph = replace(self.fixed(question.graph, family.outputs, values), notes=question.graph.notes)
            asked = proposals.Question(question.property, graph, question.domain, question.space, inverse)
            self.verdicts[values] = _decide(asked, self.seed)
        return self.verdicts[values]

    @cached_property
    def samples(self) -> Floats:
        """A row for each coordinate."""
        domain = self.family.domain
        if domain.kind == "box" and domain.size == 1:
            grid = numbers.grid(domain.sides[0])
            near = grid[np.abs(grid - np.clip(0, grid[0], grid[-1])) <= 2**12]
            return np.array([np.interp(np.arange(16 * len(near)) / 16, np.arange(len(near)), near)])
        rows = points.sample(domain, SAMPLES)
        rows = np.vstack([rows, rows / 8, rows * 4, np.round(rows)])
        return rows[points.contains(domain, rows)].T

    def look(self, values: Values) -> Look:
        family, x = self.family, self.samples
        fixed = [np.full(x.shape[1], to_float(value)) for value in values]
        with np.errstate(all="ignore"):
            if family.inverse:
                image = [np.broadcast_to(evaluate(item, [*x, *fixed]), x.shape[1]) for item in family.outputs]
                back = np.array(
                    [np.broadcast_to(evaluate(item, [*image, *fixed]), x.shape[1]) for item in family.inverse]
                )
                is_lost = ~(np.abs(back - x) <= 1e-6 * (1 + np.abs(x))).all(axis=0)
                return Look.UNCLEAR if is_lost[np.abs(x).max(axis=0) <= 8].any() else Look.KEEPS
            if not family.domain.dimension == len(x) == len(family.outputs):
                return Look.UNCLEAR
            axes = np.eye(len(x), len(x) + len(fixed)).tolist()
            jacobians = np.array([[directional(item, [*x, *fixed], axis) for axis in axes] for item in family.outputs])
            determinants = np.linalg.det(jacobians.transpose(2, 0, 1))
        known = determinants[np.isfinite(determinants)]
        noise = NOISE * min(np.abs(known).max(initial=0), 1)
        rises, falls = (known > noise).any(), (known < -noise).any()
        if rises and falls:
            return Look.FAILS
        if len(known) < len(determinants) or np.mean(known == 0) > 0.01:
            return Look.UNCLEAR
        return Look.KEEPS if rises else Look.REVERSES

    def seems_to_hold(self, values: Values) -> bool:
        """By a look where that tells. A map that folds may yet have a section."""
        look = self.look(values)
        if look is Look.UNCLEAR or (look is Look.FAILS and self.question.property == "section"):
            return proposals.is_proved(self.verdict(values))
        return look is not Look.FAILS


def _decide(question: proposals.Question, seed: int) -> Proposal:
    """The verdict on one map, by the searches about boxes where they can put the question."""
    searches = {"injective": injectivity.decide, "section": readouts.section, "covering": readouts.covering}
    if question.domain.kind == "box" and question.space is None and question.property in searches:
        return searches[question.property](question.graph, tuple(sides_of(question.domain)), seed)
    return proposals.answer(question, seed)
