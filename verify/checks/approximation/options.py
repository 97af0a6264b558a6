"""What users give, from a command or a case file, read into goals."""

from contextlib import suppress
from fractions import Fraction

from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import NORMS
from verify.checks.approximation.networks import RELU
from verify.errors import InputError
from verify.kernel import Rejected
from verify.kernel.approximation.ridges import kinks
from verify.kernel.enclosure import enclose
from verify.kernel.expressions import KINKS, Expression, read_expression, subexpressions
from verify.kernel.intervals import LINE
from verify.kernel.rules.approximation.bounds import MAX_INPUTS
from verify.kernel.rules.approximation.floors import degree
from verify.maps.domain import read_domain, read_enclosing_domain
from verify.maps.formula import Formula, read_formula
from verify.maps.graph import Graph
from verify.maps.spec import Spec
from verify.printing import show

MAX_MODEL_INPUTS = 1024
TANH = ("tanh", "x1")


def read_number(name: str, value: object) -> Fraction:
    """A float is read as the decimal that it prints as."""
    try:
        return Spec({name: value}).number(name)
    except InputError:
        raise InputError(f"the {name} must be a number such as 0.01, 1e-3 or 1/8, not {str(value)[:40]!r}") from None


def read_family(name: str) -> str:
    if (family := str(name).strip().lower()) not in NORMS:
        raise InputError(f"the family {family[:40]!r} is unknown; choose from {', '.join(NORMS)}")
    return family


def read_box(text: str | None, inputs: int) -> Box:
    """The closed domain. It may have more sides than the target has inputs."""
    if text is None:
        raise InputError("give a bounded domain, such as [-1,1] or [0,1]x[-2,2]: an error is certified on a box")
    for count in range(inputs, MAX_INPUTS + 1):
        with suppress(InputError):
            domain = read_enclosing_domain(text, count)
            break
    else:
        domain = read_enclosing_domain(text, inputs)
    if len(domain) > MAX_INPUTS:
        raise InputError(f"there are {len(domain)} inputs; the limit is {MAX_INPUTS}")
    return Box.closure(domain)


def read_model_box(text: str, model: Graph) -> Box:
    if model.inputs > MAX_MODEL_INPUTS:
        raise InputError(f"the model has {model.inputs} inputs; the limit for an error floor is {MAX_MODEL_INPUTS}")
    return Box.closure(read_domain(text, model.inputs))


def read_target(text: str, domain: str | None) -> tuple[Formula, Box]:
    formula = read_formula(text)
    box = read_box(domain, formula.inputs)
    return Formula(len(box), formula.outputs), box


def read_scalar(text: str, inputs: int = 1) -> Expression:
    """A formula with one output. The name of a function stands for that function of x."""
    name = text.strip().replace("-", "_")
    formula = read_formula(
        f"{name}(x)" if name.isidentifier() and name.lower() not in ("x", "x1", "x2", "x3", "pi") else text
    )
    if formula.inputs > inputs or len(formula.outputs) != 1:
        raise InputError(f"{text[:40]!r} must give one number from {'x' if inputs == 1 else f'x1 to x{inputs}'}")
    return formula.outputs[0]


def read_activation(text: str, *, polynomial: bool = False) -> Expression:
    activation = read_scalar(text)
    name, primitive = show(activation, "x"), read_expression(activation, 1)
    try:
        enclose(primitive, [LINE])
        kinks(primitive)
    except Rejected as rejection:
        raise InputError(f"the activation {name} cannot be used on all of R: {rejection}") from None
    if degree(primitive) is not None and not polynomial:
        raise InputError(f"the activation {name} is a polynomial, and with one hidden layer no polynomial is universal")
    return RELU if primitive == read_expression(RELU, 1) else activation


def read_activations(text: str | None, family: str, target: Formula | None) -> list[Expression]:
    """Those to try in turn. By default a shallow network has ReLU first for a target with kinks, else tanh first."""
    if text is not None:
        activation = read_activation(text)
        if family != "shallow" and activation != RELU:
            raise InputError(f"the family {family} has ReLU units; only shallow takes another activation")
        return [activation]
    if family != "shallow" or target is None:
        return [RELU]
    kinked = any(part[0] in KINKS for output in target.primitives() for part in subexpressions(output))
    return [RELU, TANH] if kinked else [TANH, RELU]
