"""The state of an elimination: the expressions whose values follow from a map's output."""

from collections.abc import Hashable, Iterator
from typing import Any

from verify.certificates import proof
from verify.checks.formula import structure
from verify.checks.identity import equality
from verify.checks.scalar import prove_onto_line
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.folds import sampled_folds
from verify.checks.scalar.goals import Found
from verify.checks.scalar.monotone import monotonicity
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import at
from verify.kernel.expressions import (
    Expression,
    variable,
    variables,
)
from verify.kernel.intervals import LINE
from verify.kernel.rules.formulas.elimination import CLOSED, DETERMINED
from verify.kernel.rules.formulas.subjects import Subject


class Knowledge:
    """What the output of a map is known to determine, and the steps that showed it. `notes` put them in words."""

    def __init__(self, signs: Signs, subject: Subject, manner: int = DETERMINED) -> None:
        self.signs, self.subject, self.box, self.manner = signs, subject, subject.box, manner
        self.defined = structure.definedness(signs, subject)
        self.known = list(subject.outputs)
        self.names = structure.named(self.known)
        self.steps: list[dict[str, Any]] = []
        self.notes: list[str] = []
        self.tried: set[Hashable] = set()

    @property
    def evidence(self) -> dict[str, object]:
        return {"defined": self.defined, "steps": list(self.steps)}

    @property
    def is_solved(self) -> bool:
        return all(variable(axis) in self.names for axis in range(len(self.box)))

    def first_time(self, *key: Hashable) -> bool:
        is_new = key not in self.tried
        self.tried.add(key)
        return is_new

    def unknown(self, expression: Expression) -> set[str]:
        return {name for name in variables(expression) if name not in self.names}

    def open(self) -> Iterator[tuple[int, Expression]]:
        """The known expressions that still hold an unknown variable."""
        for index, expression in enumerate(list(self.known)):
            if not self.is_solved and self.unknown(expression):
                yield index, expression

    def text(self, expression: Expression) -> str:
        return structure.text(expression, self.subject)

    def learn(self, expression: Expression, note: str, **step: object) -> None:
        self.names.setdefault(expression, variable(len(self.known)))
        self.known.append(expression)
        self.steps.append(step)
        self.notes.append(note)

    def by_formula(self, formula: Expression, expression: Expression) -> None:
        if expression in self.names or not self.unknown(expression) or not self.first_time(formula, expression):
            return
        with self.signs.trying(1 / 2):
            if self.manner == CLOSED:
                self.signs.tried(formula, [LINE] * len(self.known), None)
            equal = equality(self.signs, [at(formula, self.known)], [expression], self.box)
            note = f"What is known gives {self.text(expression)} by a formula."
            self.learn(expression, note, by="formula", formula=formula, gives=expression, equal=equal)

    def by_inverse(self, index: int, outer: Expression, inner: Expression, found: Found) -> None:
        """Undo the outer function of a known expression, given an enclosure of the inner one; or raise."""
        if found.values.is_point or next(sampled_folds(outer, found.values), None):
            raise NotFound
        if self.manner == CLOSED:
            lemma = prove_onto_line(outer)
        else:
            lemma = proof("derivative-sign", **monotonicity(self.signs, outer, found.values))
        if lemma is None:
            raise NotFound
        equal = equality(self.signs, [self.known[index]], [at(outer, [inner])], self.box)
        note = f"{self.text(self.known[index])} is strictly monotone in {self.text(inner)}, and so gives it."
        step = {"known": index, "outer": outer, "gives": inner, "equal": equal, "range": found.hint, "proof": lemma}
        self.learn(inner, note, by="inverse", **step)
