"""Terms, compared at listed samples. Nothing is claimed about any other input."""

from typing import Any

from flint import arb

from verify import oracle
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require
from verify.kernel.rules.geometry.terms import apply, evaluate, precision, read_value

# Each equation has terms "left" and "right", and "samples" of their inputs. At every sample both terms are defined, and
# ‖left − right‖∞ ≤ tolerance · ‖right‖∞.
AGREEMENT = Claim("agreement", ("equations", "tolerance"))


def _largest(value: object) -> arb:
    largest = arb(0)
    for entry in oracle.flatten(value):
        largest = largest.max(abs(entry))
    return largest


def gap_and_size(equation: Statement, sample: Any, context: Context) -> tuple[arb, arb]:
    """‖left − right‖∞ and ‖right‖∞ at one sample."""
    require(isinstance(sample, list), "a sample is a list of values")
    inputs = [read_value(value, context) for value in sample]
    left, right = (evaluate(equation[side], inputs, context) for side in ("left", "right"))
    return _largest(apply("subtract", [left, right], context)), _largest(right)


@proves("enclosed-at-samples", AGREEMENT)
def enclosed_at_samples(statement: Statement, evidence: Evidence, context: Context) -> None:
    require(len(statement["equations"]) > 0, "there is no equation")
    with precision(evidence):
        for equation in statement["equations"]:
            require(len(equation["samples"]) > 0, "there is no sample")
            for sample in equation["samples"]:
                gap, size = gap_and_size(equation, sample, context)
                require(gap <= size * rational(statement["tolerance"]), "the terms may differ at a sample")


@refutes("apart-at-a-sample", AGREEMENT)
def apart_at_a_sample(statement: Statement, evidence: Evidence, context: Context) -> None:
    equation = statement["equations"][integer(evidence["equation"], 0, len(statement["equations"]) - 1)]
    sample = equation["samples"][integer(evidence["sample"], 0, len(equation["samples"]) - 1)]
    with precision(evidence):
        gap, size = gap_and_size(equation, sample, context)
        require(gap > size * rational(statement["tolerance"]), "the terms may agree at that sample")
