"""Stacks of random layers."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from verify.checks.rank import counting, effort
from verify.checks.rank.answers import Stack, is_settled
from verify.checks.rank.curve import singularity_figures
from verify.checks.rank.sampling import tally
from verify.checks.rank.stacks import assumption, injective_probability
from verify.errors import InputError
from verify.kernel.expressions import Expression
from verify.maps.formula import read_formula
from verify.maps.law import Law, read_law, read_widths
from verify.maps.spec import Spec
from verify.results import Proposal
from verify.runner.kinds import Search


def read_stack(spec: Spec) -> tuple[Law, tuple[int, ...]]:
    return spec.read("law", read_law), spec.read("widths", read_widths)


def read_activation(spec: Spec) -> Expression:
    with spec.field("activation"):
        formula = read_formula(spec.text("activation"))
        if formula.inputs != 1 or len(formula.outputs) != 1:
            raise InputError("expected one function of x alone")
    return formula.outputs[0]


def _answer(law: Law, widths: Sequence[int], samples: int | None, plot: bool, seed: int) -> Proposal:
    counted = [] if samples else counting.countable(law, widths)
    if not (samples or is_settled(counting.loss(law, widths, counted)) or effort.obstacle(widths, None)):
        samples = effort.default_samples(widths)
    answer = Stack(law, widths, counted, tally(law, widths, samples, seed) if samples else None, forced=True).whole()
    return replace(answer, fields={**answer.fields, **singularity_figures(law, counted, seed)}) if plot else answer


def rank_case(spec: Spec) -> Search:
    """The probability that a stack of `law` and `widths` loses rank: counted, or estimated from `samples` draws."""
    law, widths = read_stack(spec)
    samples = spec.read("samples", effort.read_samples, None)
    if samples and (obstacle := effort.obstacle(widths, samples)):
        raise spec.error("samples", obstacle)
    return partial(_answer, law, widths, samples, spec.boolean("plot", False))


def random_assumption_case(spec: Spec) -> Search:
    """Whether `law`, `widths` and `activation` make a stack of standard random layers."""
    return partial(assumption, *read_stack(spec), read_activation(spec))


def random_injective_case(spec: Spec) -> Search:
    """Whether a random stack of `law`, `widths` and `activation` is injective with `probability`, by default 1."""
    chance = spec.number("probability", Fraction(1))
    if not 0 <= chance <= 1:
        raise spec.error("probability", "expected a number from 0 to 1")
    return partial(injective_probability, *read_stack(spec), read_activation(spec), chance)
