"""Solving a formula for its variables, by the steps that the kernel's rules of elimination accept."""

from functools import partial
from itertools import combinations, permutations, product
from typing import Any

import numpy as np
from flint import fmpq_mat

from verify.checks.formula import levels, polynomials, structure
from verify.checks.formula.knowledge import Knowledge
from verify.checks.identity import sample
from verify.checks.scalar import points, rewriting
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.folds import sampled_folds
from verify.checks.scalar.goals import Goal
from verify.kernel.bounds import at
from verify.kernel.expressions import (
    Expression,
    arguments_of,
    derivative,
    operator_of,
    subexpressions,
    subtract,
    variable,
)
from verify.kernel.intervals import ZERO
from verify.kernel.rules.formulas.elimination import CLOSED, DETERMINED
from verify.maps.numeric import evaluate, to_float

MAX_OUTER_TRIES = 5
MAX_PAIRED_OUTPUTS = 6


class Elimination(Knowledge):
    """The moves that add to what is known, and the order in which to try them."""

    def run(self) -> "Elimination":
        """Take steps until every variable is known, or none is left to take."""
        moves = [self.invert, self.isolate, self.unwind, self.combine, self.use_slope]
        moves += [partial(levels.solve, self), partial(levels.find_level, self), self.pair_up, self.expand, self.mix]
        most = 2 * len(self.known) + 12 * len(self.box) + 12
        while not self.is_solved and len(self.known) < most:
            count = len(self.known)
            for move in moves:
                move()
                if len(self.known) > count:
                    break
            else:
                break
        return self

    def invert(self) -> None:
        """From φ(u), with φ strictly monotone where u lies, to u."""
        for index, expression in self.open():
            inners = list(structure.scalar_inners([expression]))[:-1] if self.first_time("invert", expression) else []
            for inner, (outer,) in inners[:MAX_OUTER_TRIES]:
                if inner in self.names:
                    break
                with self.signs.trying(3 / 4):
                    self.by_inverse(index, outer, inner, self.signs.defined(inner, self.box))
                    break

    def isolate(self) -> None:
        """Take the known terms, factors or divisor off a known expression."""
        for index, known in self.open():
            name, arguments = operator_of(known), arguments_of(known)
            given = [structure.in_terms_of(argument, self.names) for argument in arguments if name in ("+", "*", "/")]
            rest = [argument for argument, formula in zip(arguments, given, strict=False) if formula is None]
            parts = [formula for formula in given if formula is not None]
            if not parts or not rest:
                continue
            y, inner = variable(index), rest[0] if len(rest) == 1 else (name, *rest)
            if name == "/":
                self.by_formula(("*", y, *parts) if given[0] is None else ("/", *parts, y), inner)
            else:
                self.by_formula(subtract(y, ("+", *parts)) if name == "+" else ("/", y, ("*", *parts)), inner)

    def combine(self) -> None:
        """Gaussian elimination, with each distinct term as an unknown."""
        rows = {index: list(structure.linear_terms(expression)) for index, expression in self.open()}
        if len(rows) < 2 or not self.first_time("combine", len(self.known)):
            return
        terms = list(dict.fromkeys(term for row in rows.values() for term, _ in row))
        terms.sort(key=lambda term: (-len(self.unknown(term)), -len(subexpressions(term))))
        place, width = {term: k for k, term in enumerate(terms)}, len(terms)
        self.signs.spend(len(rows) ** 2 * (width + len(rows)))
        matrix = fmpq_mat(len(rows), width + len(rows))
        for number, row in enumerate(rows.values()):
            matrix[number, width + number] = 1
            for term, coefficient in row:
                matrix[number, place[term]] += coefficient
        supports = {frozenset(term for term, _ in row if self.unknown(term)) for row in rows.values()}
        for entries in matrix.rref()[0].tolist():
            support = frozenset(term for term, c in zip(terms, entries, strict=False) if c != 0 and self.unknown(term))
            if support and support not in supports:
                formula = structure.combination([variable(index) for index in rows], entries[width:])
                self.by_formula(formula, structure.combination(terms, entries[:width]))

    def pair_up(self) -> None:
        """The radius, slope and half-angle tangent of two outputs, where that is simpler than the outputs are."""
        outputs = [variable(index) for index in range(len(self.subject.outputs))][:MAX_PAIRED_OUTPUTS]
        slopes: list[Expression] = []
        for a, b in permutations(outputs, 2):
            slopes += [("/", a, b), ("/", a, ("+", "1", b)), ("/", a, subtract("1", b))]
        radii = [("+", ("^", a, "2"), ("^", b, "2")) for a, b in combinations(outputs, 2)]
        count = len(self.known)
        if len(self.box) == 1 and self.goes_round():
            return  # a curve that goes right round has no continuous slope
        for formula in (*radii, *slopes):
            if len(self.known) == count and self.first_time("pair", formula):
                with self.signs.trying(1 / 2):
                    written = at(formula, self.known)
                    simple = rewriting.factored(written, self.box, self.signs)
                    if structure.occurrences(simple) < structure.occurrences(written):
                        self.by_formula(formula, simple)

    def goes_round(self) -> bool:
        """Whether a curve seems to close, or to hold a circle with an angle that makes a whole turn."""
        outputs, (side,) = list(self.subject.outputs), self.box
        if (length := points.candidate_period(outputs)) and evaluate(length, []) < to_float(side.high + -side.low):
            start = to_float(points.middle(side)) + np.array([0.1, 0.4, 0.7])
            if all(np.allclose(evaluate(f, [start]), evaluate(f, [start + evaluate(length, [])])) for f in outputs):
                return True
        return any(not self.starts(self.known[cosine][1]) for cosine, _ in self.circles())

    def expand(self) -> None:
        """The variables that are quotients of quadratics in the outputs, as for a Möbius map or for |x| and |x − 1|."""
        outputs, size = self.subject.outputs, len(self.box)
        if not max(size, 2) <= len(outputs) <= MAX_PAIRED_OUTPUTS or not self.first_time("expand"):
            return
        with self.signs.trying(1 / 4):
            for name in map(variable, range(size)):
                if name not in self.names:
                    self.by_formula(polynomials.in_powers_of(name, outputs, 2, self.box, self.signs, divide=True), name)

    def mix(self) -> None:
        """Sums and differences of a curve's outputs, as relu(x) − relu(−x) is monotone though neither term is."""
        outputs = range(len(self.subject.outputs))[:MAX_PAIRED_OUTPUTS] if len(self.box) == 1 else ()
        for (i, j), sign in product(combinations(outputs, 2), ("1", "-1")):
            formula = "+", variable(i), ("*", sign, variable(j))
            if next(sampled_folds(at(formula, self.known), self.box[0]), None) is None:
                self.by_formula(formula, at(formula, self.known))

    def circles(self) -> list[tuple[int, int]]:
        """The places of cos u and sin u, for each angle u of which both are known."""
        places = {expression: index for index, expression in reversed(list(enumerate(self.known)))}
        cosines = [(index, expression[1]) for expression, index in places.items() if expression[0] == "cos"]
        return sorted((index, places["sin", angle]) for index, angle in cosines if ("sin", angle) in places)

    def unwind(self) -> None:
        """From a cosine and a sine to their angle, if it keeps within one turn."""
        for pair in self.circles() if self.manner != CLOSED else ():
            angle = self.known[pair[0]][1]
            if angle in self.names or not self.first_time("unwind", angle):
                continue
            for start in self.starts(angle):
                with self.signs.trying(1 / 4):
                    margins = self.margins(subtract(angle, start))
                    note = f"The angle {self.text(angle)} keeps within one turn, so its cosine and sine give it."
                    self.learn(angle, note, by="angle", known=pair, start=start, margins=margins)
                    break

    def starts(self, angle: Expression) -> list[Expression]:
        """Guesses at where the one turn of an angle begins; none if it seems to make more."""
        values = evaluate(angle, sample(self.box, 512, np.random.default_rng(0)).T)
        if not np.ptp(values) <= 2 * np.pi:
            return []
        corners = [[str(side.ends[k][0]) for side in self.box] for k in (0, 1) if all(s.is_bounded for s in self.box)]
        ends = [at(angle, corner) for corner in corners]
        values = np.append(values, [evaluate(end, []) for end in ends])
        centred = [str(points.rational_of(x)) for x in [(values.min() + values.max()) / 2 - np.pi] if np.isfinite(x)]
        return [*centred, *ends, ("*", "-1", "pi"), "0"]

    def margins(self, past: Expression) -> list[Any]:
        hints, touched = [], 0
        for margin in (past, subtract(("*", "2", "pi"), past)):
            found = self.signs.signed(margin, self.box, Goal(1))
            with self.signs.trying(1 / 2):
                found = self.signs.signed(margin, self.box, Goal(1, strict=True))
            hints.append(found.hint)
            touched += ZERO in found.values
        if touched + self.manner > 1:
            raise NotFound
        return hints

    def use_slope(self) -> None:
        """From an expression whose partial derivative in its one unknown variable never vanishes, to that variable."""
        for index, expression in self.open() if self.manner == DETERMINED and len(self.box) > 1 else ():
            name, *others = self.unknown(expression)
            if others or not self.first_time("slope", expression):
                continue
            with self.signs.trying(1 / 3):
                resolved = self.signs.resolved(expression, self.box)
                slopes = [derivative(branch, name) for branch in resolved.branches]
                goal = Goal(self.signs.likely_sign(slopes[0], self.box), strict=True)
                for branch in resolved.branches:
                    self.signs.tried(branch, self.box, None)
                hints = [self.signs.signed(slope, self.box, goal).hint for slope in slopes]
                note = f"{self.text(expression)} is strictly monotone in {name}, and its other variables are known."
                axis = int(name[1:]) - 1
                self.learn(
                    name,
                    note,
                    by="slope",
                    known=index,
                    axis=axis,
                    direction=goal.sign,
                    kinks=resolved.hints,
                    slopes=hints,
                )
