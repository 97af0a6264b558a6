"""Finding the hints with which the kernel shows that an expression is defined on a box, or has one sign there."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from typing import Any, TypeVar

from flint import fmpq

from verify.checks.scalar import points, rewriting, tails
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.enclosures import Enclosures
from verify.checks.scalar.goals import Found, Goal, Method, Resolved, has_kinks, joined
from verify.kernel.bounds import Box, Hint, branches, cut
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import Expression, derivative, variable, variables
from verify.kernel.intervals import LINE, ZERO, Infinity, Interval
from verify.kernel.limits import limit
from verify.maps.numeric import to_float

T = TypeVar("T")

MAX_CUTS = 70  # nested
MAX_ORDER = 10  # nested derivatives at an exact zero
MAX_TAIL_ORDER = 2  # nested derivatives on a tail
MAX_OPEN_KINKS = 7
MAX_TAIL_KINKS = 16  # a switch with this many zeros on a tail is taken to have no last one
FURTHEST = 2**64


class Signs(Enclosures):
    """The methods that show a sign, and the order in which to try them."""

    stuck_at = ZERO  # where subdivision last failed, which is the likeliest counterexample

    def signed(self, expression: Expression, box: Box, goal: Goal) -> Found:
        """Cheap methods come first, and none may use up the steps of those after it."""
        found = self.defined(expression, box)
        if goal.met(found.values):
            return found
        if not variables(expression):
            return self.rewritten(expression, rewriting.simplified(expression, box, self), box, goal, self.plainly)
        self.evaluations(expression, 3)
        if len(box) == 1 and points.point_with_sign(expression, box[0], -goal.sign) is not None:
            raise NotFound
        with self.trying(1 / 2):
            return self.by_parts(expression, box, goal)
        if has_kinks(expression):
            if goal.strict:  # a periodic function has too many kinks to be cut at each
                with self.trying(1 / 4):
                    return self.by_period(expression, box, goal)
            return self.by_branches(expression, box, goal)
        with self.trying(1 / 4):
            product = rewriting.factored(expression, box, self)
            return self.rewritten(expression, product, box, goal, partial(self.by_parts, method=self.plainly))
        for method in self.costly_methods():
            with self.trying(3 / 4):
                return method(expression, box, goal)
            if len(box) == 1 and self.stuck_at in box[0] and points.sign_at(expression, self.stuck_at) == -goal.sign:
                raise NotFound
        return self.by_zeros(expression, box, goal)

    def costly_methods(self) -> list[Method]:
        return [self.by_period, self.by_subdivision, self.by_factors]

    def shifted(self, expression: Expression, box: Box, level: fmpq, goal: Goal, known: Found | None = None) -> Found:
        """An enclosure on one side of `level`, and within what is `known`, from a proof about f − level."""
        excess = "+", expression, str(-level)
        parts = {"by": "parts", "parts": [self.signed(excess, box, goal).hint, None]}
        hint = {"by": "identity", "expression": ("+", excess, str(level)), "bound": parts}
        return self.tried(expression, box, hint | {"defined": (known or self.defined(expression, box)).hint})

    def by_factors(self, expression: Expression, box: Box, goal: Goal) -> Found:
        def irreducible(factor: Expression, box: Box, goal: Goal) -> Found:
            with self.trying(1 / 2):
                return self.by_period(factor, box, goal)
            return self.by_subdivision(factor, box, goal)

        product = rewriting.factored(expression, box, self)
        return self.rewritten(expression, product, box, goal, partial(self.by_parts, method=irreducible))

    def by_zeros(self, expression: Expression, box: Box, goal: Goal) -> Found:
        """Cut where the expression touches zero, so that no factor changes sign within a piece."""
        if len(box) > 1 or goal.strict:
            raise NotFound
        self.evaluations(expression, 100)
        turns = [zero.low for zero in points.sign_changes(derivative(expression), box[0], 6) if zero.is_point]
        cuts = sorted({x for x in (ZERO, *turns) if x in box[0].interior() and points.is_zero_at(expression, x)})
        if not cuts:
            raise NotFound
        return joined([self.signed(expression, [side], goal) for side in box[0].split(*cuts)], cuts)

    def by_period(self, expression: Expression, box: Box, goal: Goal) -> Found:
        if len(box) > 1 or box[0].is_bounded or (period := points.candidate_period([expression])) is None:
            raise NotFound
        hint = {"by": "period", "period": period, "defined": self.defined(expression, [LINE]).hint}
        self.tried(expression, box, hint | {"bound": hint["defined"]})
        window = [Interval(ZERO, enclose(period).high.ceil() + ZERO)]
        return self.tried(expression, box, hint | {"bound": self.by_subdivision(expression, window, goal).hint})

    def by_subdivision(self, expression: Expression, box: Box, goal: Goal) -> Found:
        if len(box) > 1:
            return self.by_boxes(expression, box, goal, 0)
        pieces: list[tuple[Interval, Found]] = []
        waiting = [(box[0], 0)]
        while waiting:
            side, depth = waiting.pop()
            with self.trying(1 if side.is_bounded else 1 / 2):
                pieces.append((side, self.on_piece(expression, side, goal, depth)))
                continue
            centre = self.stuck_at = points.middle(side)
            there = points.enclosure_at(expression, centre)
            hopeless = Goal(-goal.sign, strict=not goal.strict).met(there)
            if depth >= MAX_CUTS or hopeless or (not side.is_bounded and abs(centre) > FURTHEST):
                raise NotFound
            # A tail is settled first: if it cannot be, the work on the bounded part is wasted.
            waiting += [(half, depth + 1) for half in sorted(side.split(centre), key=lambda half: not half.is_bounded)]
        pieces.sort(key=lambda piece: piece[0].low)
        return joined([found for _, found in pieces], [side.high for side, _ in pieces[:-1]])

    def by_boxes(self, expression: Expression, box: Box, goal: Goal, depth: int) -> Found:
        defined = self.defined(expression, box)
        if goal.met(defined.values):
            return defined
        centre = [points.middle(side) for side in box]
        with self.trying():
            hint = {"by": "mean-value", "anchor": centre, "defined": defined.hint, "slopes": [None] * len(box)}
            return goal.by(self.tried(expression, box, hint))
        used = [axis for axis in range(len(box)) if variable(axis) in variables(expression)]
        if not used:
            raise NotFound
        axis = max(used, key=lambda axis: (to_float(box[axis].high + -box[axis].low), -abs(centre[axis])))
        goal.by(self.tried(expression, [Interval.point(x) for x in centre], None))
        if depth >= MAX_CUTS // 2 or abs(centre[axis]) > FURTHEST:
            raise NotFound
        halves = [self.by_boxes(expression, half, goal, depth + 1) for half in cut(box, axis, [centre[axis]])]
        return joined(halves, [centre[axis]], axis)

    def on_piece(self, expression: Expression, side: Interval, goal: Goal, depth: int) -> Found:
        defined = self.defined(expression, [side])
        if goal.met(defined.values) or side == LINE:
            return goal.by(defined)
        if not side.is_bounded:
            with self.trying():
                return tails.on_tail(self, expression, side, goal)
            with self.trying(1 / 2):
                return tails.by_one_term(self, expression, side, goal)
        for hint in self.mean_values(expression, side, goal, depth):
            with self.trying():
                return goal.by(self.tried(expression, [side], hint | {"defined": defined.hint}))
        raise NotFound

    def mean_values(self, expression: Expression, side: Interval, goal: Goal, depth: int) -> Iterator[dict[str, Any]]:
        """Centred forms, then anchors at an end from which the function moves the right way."""
        if side.is_bounded:
            centred = {"by": "mean-value", "anchor": [points.middle(side)], "defined": None, "slopes": [None]}
            yield centred if depth < 4 else centred | {"slopes": [centred]}
        if goal.order >= (MAX_ORDER if side.is_bounded else MAX_TAIL_ORDER):
            return
        for (end, _), inwards in zip(side.ends, (1, -1), strict=True):
            self.evaluations(expression, 2)
            if isinstance(end, Infinity):
                final = limit(expression, side, end)
                start = final if isinstance(final, Interval) else LINE
            elif points.is_zero_at(expression, end):
                start = Interval.point(ZERO)
            else:
                start = LINE if side.is_bounded else points.enclosure_at(expression, end)
            slope = None
            if Goal(goal.sign).met(start):
                with self.trying(3 / 4):
                    inner = Goal(goal.sign * inwards, not goal.met(start), goal.order + 1)
                    slope = self.signed(derivative(expression), [side.interior()], inner)
            if slope is not None and isinstance(end, Infinity):
                yield {"by": "limit", "end": str(end), "slope": slope.hint}
            elif slope is not None:
                yield {"by": "mean-value", "anchor": [end], "slopes": [slope.hint]}

    def by_branches(self, expression: Expression, box: Box, goal: Goal) -> Found:
        def hull(box: Box, resolved: Resolved) -> Found:
            shown = [self.signed(branch, box, goal) for branch in resolved.branches]
            hint = {"by": "branches", "kinks": resolved.hints, "branches": [branch.hint for branch in shown]}
            return Found(reduce(Interval.hull, [branch.values for branch in shown]), hint)

        if len(box) > 1:
            return hull(box, self.resolved(expression, box))
        cuts, pieces = self.piecewise(expression, box[0], lambda side, resolved: hull([side], resolved))
        return joined(pieces, cuts)

    def resolved(self, expression: Expression, box: Box, undecided: list[Expression] | None = None) -> Resolved:
        hints: list[Hint] = []
        undecided = [] if undecided is None else undecided

        def gap(difference: Expression) -> Interval:
            self.evaluations(expression, 1)
            found = self.defined(difference, box)
            if found.values.low < 0 < found.values.high:
                with self.trying(1 / 8):
                    found = self.signed(difference, box, Goal(self.likely_sign(difference, box)))
            if found.values.low < 0 < found.values.high:
                undecided.append(difference)
            if len(undecided) > MAX_OPEN_KINKS:
                raise NotFound
            hints.append(found.hint)
            return found.values

        return Resolved(branches(expression, gap), hints, undecided)

    def piecewise(
        self, expression: Expression, side: Interval, show: Callable[[Interval, Resolved], T], inside: bool = False
    ) -> tuple[list[fmpq], list[T]]:
        """Show something of the branches on each piece, cutting the interval at kinks where that is needed."""
        ends, shown, waiting = [], [], [(side, True)]
        while waiting:
            side, divisible = waiting.pop()
            where = side.interior() if inside else side
            undecided: list[Expression] = []
            with self.trying():
                resolved = self.resolved(expression, [where], undecided)
                with self.trying(1 / 8 if undecided and divisible else 1):
                    shown.append(show(where, resolved))
                    ends.append(side.high)
                    continue
            if not divisible or not undecided:
                raise NotFound
            self.evaluations(undecided[0], 100)
            zeros = points.sign_changes(undecided[0], side)
            if not zeros or (len(zeros) >= MAX_TAIL_KINKS and not side.is_bounded):
                raise NotFound
            cuts = sorted({end for zero in zeros for end in (zero.low, zero.high)})
            waiting += [(part, part not in zeros) for part in reversed(side.split(*cuts))]
        return ends[:-1], shown


class BriefSigns(Signs):
    """A search with too few steps to cut a tail into many pieces, which therefore tries the factors first."""

    def costly_methods(self) -> list[Method]:
        return [self.by_period, self.by_factors, self.by_subdivision]
