"""What the kinds about approximation share. docs/approximation.md lists their fields."""

from collections.abc import Sequence
from fractions import Fraction

from verify.checks.approximation import options
from verify.checks.approximation.answers import proposals
from verify.checks.approximation.bounding import QUICK
from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import Goal, require_tolerance
from verify.checks.approximation.search import search
from verify.kernel.expressions import Expression
from verify.maps.formula import Formula, read_formula
from verify.maps.graph import Graph
from verify.maps.spec import Spec
from verify.results import Proposal


def read_box(spec: Spec, inputs: int) -> Box:
    with spec.field("domain"):
        return options.read_box(spec.text("domain"), inputs)


def read_model_box(spec: Spec, model: Graph) -> Box:
    with spec.field("domain"):
        return options.read_model_box(spec.text("domain"), model)


def read_target(spec: Spec, name: str = "target") -> tuple[Formula, Box]:
    with spec.field(name):
        formula = read_formula(spec.text(name))
    box = read_box(spec, formula.inputs)
    return Formula(len(box), formula.outputs), box


def read_scalar(spec: Spec, name: str, inputs: int = 1) -> Expression | None:
    with spec.field(name):
        return options.read_scalar(spec.text(name), inputs) if name in spec else None


def read_tolerance(spec: Spec) -> Fraction:
    with spec.field("tolerance"):
        return require_tolerance(spec.number("tolerance"))


def read_activations(spec: Spec, family: str, target: Formula) -> list[Expression]:
    with spec.field("activation"):
        return options.read_activations(spec.text("activation", None), family, target)


def fitted(goal: Goal, activations: Sequence[Expression], seed: int) -> Proposal:
    return proposals(goal, search(goal, activations, seed, QUICK), "approximation")[0]
