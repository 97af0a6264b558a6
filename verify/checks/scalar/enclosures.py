"""The steps that every search for a sign is built from: enclosing an expression, rewriting it, taking it apart."""

from abc import ABC, abstractmethod
from functools import partial

from flint import fmpq

from verify.checks.scalar import points
from verify.checks.scalar.budget import Budget, NotFound
from verify.checks.scalar.goals import Found, Goal, Method, assembled
from verify.kernel import rational
from verify.kernel.bounds import Box, Hint, at, bound
from verify.kernel.expressions import Expression, arguments_of, operator_of
from verify.kernel.intervals import ZERO

KEEPS_SIGN = ("tanh", "sinh", "asinh", "atan", "erf")


class Enclosures(Budget, ABC):
    """One search, with one budget. Its methods raise `NotFound`, `Exhausted` or `Rejected`."""

    @abstractmethod
    def signed(self, expression: Expression, box: Box, goal: Goal) -> Found:
        """An enclosure that has the sign of the goal, by whatever method."""

    def tried(self, expression: Expression, box: Box, hint: Hint) -> Found:
        """What the kernel makes of a hint."""
        return Found(bound(expression, box, hint, self), hint)

    def defined(self, expression: Expression, box: Box) -> Found:
        """Any enclosure at all: that takes a sign for each divisor and each argument of a root or logarithm."""
        with self.trying():
            return self.tried(expression, box, None)
        name, arguments = operator_of(expression), arguments_of(expression)
        parts = [self.defined(argument, box) for argument in arguments]
        exponent = rational(arguments[1]) if name == "^" else None
        if name == "log" or (exponent is not None and exponent.q != 1):
            parts[0] = self.signed(arguments[0], box, Goal(1, exponent is None or exponent < 0))
        elif name == "/" or (exponent is not None and exponent < 0):
            divisor = arguments[name == "/"]
            parts[name == "/"] = self.signed(divisor, box, Goal(self.likely_sign(divisor, box), strict=True))
        return assembled(name, parts)

    def likely_sign(self, expression: Expression, box: Box) -> int:
        self.evaluations(expression, 4)
        if len(box) > 1:
            expression = at(expression, ["x1", *(str(points.middle(side) + fmpq(1, 2**40)) for side in box[1:])])
        sign = points.sampled_sign(expression, box[0]) if box else points.sign_at(expression, ZERO)
        if sign is None:
            raise NotFound
        return sign or 1

    def plainly(self, expression: Expression, box: Box, goal: Goal) -> Found:
        return goal.by(self.defined(expression, box))

    def rewritten(self, expression: Expression, other: Expression, box: Box, goal: Goal, method: Method) -> Found:
        hint = {"by": "identity", "expression": other, "bound": method(other, box, goal).hint}
        return goal.by(self.tried(expression, box, hint | {"defined": self.defined(expression, box).hint}))

    def by_parts(self, expression: Expression, box: Box, goal: Goal, method: Method | None = None) -> Found:
        """A product, quotient or power from the signs of its arguments; a sum whose terms all have the sign."""
        name, arguments = operator_of(expression), arguments_of(expression)
        if name not in (("*", "/", "^") if method else ("*", "/", "^", "+", *KEEPS_SIGN)):
            return (method or self.plainly)(expression, box, goal)
        parts = [self.defined(argument, box) for argument in arguments]
        if name == "^" and rational(arguments[1]).p % 2 == 0 and not goal.strict:
            return goal.by(assembled(name, parts))
        signs = [
            points.sign_of(part.values) or self.likely_sign(a, box) for a, part in zip(arguments, parts, strict=True)
        ]
        if name == "+" and set(signs) != {goal.sign}:
            raise NotFound
        for k, argument in enumerate(arguments):
            inner = Goal(signs[k], goal.strict and name != "+", goal.order)
            if not inner.met(parts[k].values):
                is_product = method is not None and operator_of(argument) in ("*", "^")
                parts[k] = (partial(self.by_parts, method=method) if is_product else method or self.signed)(
                    argument, box, inner
                )
        return goal.by(assembled(name, parts))
