"""Whether the networks of a core are dense: conditions on its activations and its widths."""

from collections.abc import Iterator
from itertools import combinations

from flint import fmpq

from verify.checks.findings import Finding, proved
from verify.checks.scalar import points, rewriting, tails
from verify.checks.scalar.budget import NotFound, attempt
from verify.checks.scalar.signs import Signs
from verify.checks.universality.cores import Core
from verify.kernel.bounds import at, hinted_branches
from verify.kernel.expressions import Expression, derivative, read_expression, subtract
from verify.kernel.intervals import INFINITY, LINE, ONE, ZERO, Interval
from verify.kernel.rules.approximation.floors import RELU, degree
from verify.kernel.rules.readouts.widths import require_rectifier
from verify.printing import show

PROBES = [fmpq(k, 8) for k in (9, -7, 3, 0, 21, -19, 80, -80)]


def passes(signs: Signs, activation: Expression) -> dict[str, object]:
    defined = signs.defined(activation, [LINE]).hint
    for centre in [*PROBES, *map(points.rational_of, points.grid(LINE)[::16])]:
        window = [Interval(centre, centre + fmpq(1, 2**30))]
        with signs.trying():
            branch, *others = hinted_branches(activation, window, (), signs)
            if not others and ZERO not in signs.tried(derivative(branch), window, None).values:
                return {"defined": defined, "window": str(window[0])}
    raise NotFound


def _unequal(expression: Expression, probes: list[fmpq]) -> tuple[fmpq, fmpq]:
    for a, b in combinations(probes, 2):
        if points.sign_at(subtract(at(expression, [str(a)]), expression), b):
            return a, b
    raise NotFound


def _polynomials(signs: Signs, activation: Expression, tail: Interval) -> Iterator[Expression | None]:
    """Polynomials that the activation may follow on the tail; None stands for looking at its slope instead."""
    yield from ("0", None, "x1")
    branch = rewriting.simplified(activation, [tail], signs)
    if degree(branch) is not None:
        yield branch


def _not_polynomial(signs: Signs, activation: Expression) -> dict[str, object]:
    for tail in (
        points.tail(start * end.sign, end) for start in (4 * ONE, 1024 * ONE) for end in (-INFINITY, INFINITY)
    ):
        for polynomial in _polynomials(signs, activation, tail):
            with signs.trying(1 / 8):
                if polynomial is None:
                    rest = derivative(hinted_branches(activation, [tail], (), signs)[0])
                    probes = [end * k for end, closed in tail.ends if closed for k in (ONE, fmpq(9, 8), 2)]
                else:
                    rest, probes = subtract(activation, polynomial), PROBES
                pair, found = _unequal(rest, probes), tails.tight(signs, rest, tail)
                if not found.values.is_bounded:
                    simple = rewriting.simplified(rest, [tail], signs)
                    hint = {
                        "by": "identity",
                        "expression": simple,
                        "defined": found.hint,
                        "bound": tails.tight(signs, simple, tail).hint,
                    }
                    found = signs.tried(rest, [tail], hint)
                if found.values.is_bounded:
                    return {"tail": str(tail), "polynomial": polynomial, "points": pair, "bound": found.hint}
    raise NotFound


def _not_affine(activation: Expression) -> dict[str, object]:
    for a, b in combinations(PROBES, 2):
        bend = "+", at(activation, [str(a)]), at(activation, [str(b)]), ("*", "-2", activation)
        if points.sign_at(bend, (a + b) / 2):
            return {"points": (a, b)}
    raise NotFound


@attempt
def _rectifies(activation: Expression) -> dict[str, object]:
    """Evidence that repeated layers of the activation can imitate a ReLU."""
    signs = Signs()
    for at_kink in (True, False):
        with signs.trying():
            require_rectifier(activation, at_kink, signs)
            return {"at_kink": at_kink}
    raise NotFound


def enough_width(core: Core, activation: Expression) -> int:
    """A width at which repeated layers with this activation are sure to be dense."""
    return core.inputs + core.outputs + (0 if _rectifies(read_expression(activation, 1)) else 2)


@attempt
def prove_dense(core: Core) -> Finding:
    signs = Signs()
    activations = [read_expression(layer.activation, 1) for layer in core.hidden]
    passing = [passes(signs, activation) for activation in dict.fromkeys(activations)]
    widths, least = [layer.width for layer in core.hidden], core.inputs + core.outputs
    for index, (layer, activation) in enumerate(zip(core.hidden, activations, strict=True)):
        name, given = show(layer.activation, "x"), {"passes": passing, "layer": index}
        carried = (
            min([*widths[:index], core.inputs]) == core.inputs and min([*widths[index:], core.outputs]) == core.outputs
        )
        wide = f"{layer.name} has the width {layer.width}, no layer is too narrow to carry its input or output, and"
        with signs.trying(1 / 2):
            if core.grow == "width":
                reason = f"{name} is continuous and not a polynomial, so one wide layer of it is enough."
                return proved(reason, "wide-core", not_polynomial=_not_polynomial(signs, activation), **given)
            if core.grow == "blocks":
                if layer.width < least:
                    raise NotFound
                reason = f"The state has room for the input and a running total, and {name} is not a polynomial."
                return proved(reason, "residual-core", not_polynomial=_not_polynomial(signs, activation), **given)
            if carried and activation == RELU and layer.width >= least:
                return proved(f"{wide} ReLU needs at most m + n = {least}.", "deep-core", **given)
            if carried and least <= layer.width and (evidence := _rectifies(activation)):
                reason = f"{wide} {name}, which can imitate a ReLU, needs at most m + n = {least}."
                return proved(reason, "rectifying-core", **evidence, **given)
            if carried and layer.width == least + 1:
                reason = f"{wide} {name}, being no polynomial, needs at most m + n + 1 = {least + 1}."
                return proved(reason, "deep-core", not_polynomial=_not_polynomial(signs, activation), **given)
            if carried and layer.width >= least + 2:
                reason = f"{wide} {name}, not being affine, needs at most m + n + 2 = {least + 2}."
                return proved(reason, "deep-core", not_affine=_not_affine(activation), **given)
    raise NotFound
