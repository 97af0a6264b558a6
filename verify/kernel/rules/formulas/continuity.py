"""Where a formula is defined. Every primitive is continuous, so that is also where the formula is."""

from collections.abc import Iterator
from itertools import islice

from verify.kernel.bounds import at, value
from verify.kernel.claims import CONTINUOUS, COVERING, INJECTIVE, SECTION
from verify.kernel.core import Context, Evidence, Statement, proves, refutes
from verify.kernel.expressions import Expression, arguments_of, operator_of, subexpressions
from verify.kernel.intervals import ZERO, Interval
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.formulas.identity import read_symbolic_point
from verify.kernel.rules.formulas.subjects import read_as_formula, require_defined


def guards(expression: Expression) -> Iterator[tuple[Expression, bool, bool]]:
    """Each divisor and each argument of a logarithm or power, with whether it may be zero and may be negative."""
    for part in subexpressions(expression):
        match operator_of(part):
            case "/":
                guard, may_vanish, may_be_negative = part[2], False, True
            case "log":
                guard, may_vanish, may_be_negative = part[1], False, False
            case "^":
                exponent = rational(part[2])
                guard, may_vanish, may_be_negative = part[1], bool(exponent >= 0), bool(exponent.q == 1)
            case _:
                continue
        yield guard, may_vanish, may_be_negative
        waiting = [] if may_vanish else [guard]
        while waiting:
            factors = _factors(waiting.pop())
            waiting += factors
            yield from ((factor, False, True) for factor in factors)


def _factors(expression: Expression) -> list[Expression]:
    """The arguments at whose zeros the expression is zero too, or undefined."""
    name, arguments = operator_of(expression), arguments_of(expression)
    if name in ("/", "abs") or (name == "^" and arguments[1] != "0"):
        return arguments[:1]
    return arguments if name == "*" else []


@proves("defined-everywhere", CONTINUOUS)
def defined_everywhere(statement: Statement, evidence: Evidence, context: Context) -> None:
    require_defined(read_as_formula(statement, context), evidence["defined"], context)


@refutes("undefined-somewhere", CONTINUOUS)
def undefined_somewhere(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A guard has a forbidden value at a point, or must pass through zero on the segment between two."""
    subject = read_as_formula(statement, context)
    output = subject.outputs[integer(evidence["output"], 0, len(subject.outputs) - 1)]
    index = integer(evidence["guard"], 0, 2**20)
    ((guard, may_vanish, may_be_negative),) = islice(guards(output), index, index + 1)
    first, second = (
        value(at(guard, read_symbolic_point(evidence[name], subject.box, context)), context) for name in "xy"
    )
    vanishes = first == Interval.point(ZERO) or (first.is_negative and second.is_positive)
    require((vanishes and not may_vanish) or (first.is_negative and not may_be_negative), "it may be defined there")


def _discontinuous(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Each of these properties asks for a map that is continuous on the whole domain."""
    context.derive(CONTINUOUS(statement["map"], statement["domain"]), "refuted", evidence["proof"])


no_continuous_injection = refutes("no-continuous-injection", INJECTIVE)(_discontinuous)
no_continuous_retraction = refutes("no-continuous-retraction", SECTION)(_discontinuous)
no_continuous_covering = refutes("no-continuous-covering", COVERING)(_discontinuous)
