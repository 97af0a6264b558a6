"""Stacks of random layers x -> σ(Ax + b), with every weight and bias drawn independently from one law.

`widths` lists the input's width first. `activation` is an expression in x1, or null for every continuous, strictly
monotone function at once.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

from verify.kernel.claims import INJECTIVE, MONOTONE
from verify.kernel.core import Claim, Context, Evidence, Statement, proves, refutes
from verify.kernel.enclosure import enclose_at
from verify.kernel.expressions import read_expression
from verify.kernel.intervals import LINE, ONE, ZERO
from verify.kernel.laws import MAX_WIDTH, Law, Range, read_law, read_widths, stack_loss
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

# The probability that some weight matrix lacks full column rank is from `low` to `high`.
RANK_LOSS = Claim("rank-loss", ("law", "widths", "low", "high"))

# The probability that the stack is injective on all of R^d is from `low` to `high`.
RANDOM_INJECTIVE = Claim("random-injective", ("law", "widths", "activation", "low", "high"))

# One layer of these inputs loses rank with probability below `level` exactly when it has at least `width` outputs.
LEAST_WIDTH = Claim("least-width", ("law", "inputs", "level", "width"))

# The widths never fall, the activation is continuous and strictly increasing, and the law has mean 0, variance 1
# and finite moments of every order.
STANDARD_LAYERS = Claim("standard-random-layers", ("law", "widths", "activation"))


def _stack(statement: Statement, context: Context) -> tuple[Law, list[int]]:
    context.spend(20 * len(statement["law"]))
    return read_law(statement["law"]), read_widths(statement["widths"])


def _stated(statement: Statement) -> Range:
    return Range(rational(statement["low"]), rational(statement["high"]))


def _counted(evidence: Evidence) -> set[int]:
    return {integer(width, 1, MAX_WIDTH) for width in evidence["counted"]}


def _require_within(found: Range, stated: Range) -> None:
    require(bool(stated.low <= found.low and found.high <= stated.high), "the probability may be outside the range")


def _require_outside(found: Range, stated: Range) -> None:
    require(bool(found.high < stated.low or stated.high < found.low), "the probability may be inside the range")


def _require_monotone(activation: object, evidence: Evidence, context: Context) -> None:
    context.derive(MONOTONE(activation, str(LINE)), "proved", evidence["monotone"])


@proves("rank-loss", RANK_LOSS)
def rank_loss(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Count the layers whose input widths are in `counted`, and bound the others."""
    _require_within(stack_loss(*_stack(statement, context), _counted(evidence), context), _stated(statement))


@proves("least-width", LEAST_WIDTH)
def least_width(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A further row never lowers the rank, so it is enough that `width` meets the level and one less does not."""
    law, level = read_law(statement["law"]), rational(statement["level"])
    inputs, width = read_widths([statement["inputs"], statement["width"]])
    enough, fewer = (stack_loss(law, [inputs, rows], _counted(evidence), context) for rows in (width, width - 1))
    require(bool(enough.high < level <= fewer.low), "this is not the width at which the risk falls below the level")


def open_prefix(widths: Sequence[int]) -> list[int]:
    """The widths as far as the first layer that is not square, which is included."""
    squares = next((k for k, width in enumerate(widths) if width != widths[0]), len(widths))
    return list(widths[: squares + 1])


def injectivity_range(law: Law, widths: Sequence[int], counted: Collection[int], context: Context) -> Range:
    """Bounds on the probability of injectivity, for a continuous and strictly monotone activation.

    Full rank in every layer suffices. It is needed in `open_prefix`: invertible square layers have an open image,
    which holds a segment along the kernel of the next matrix.
    """
    if min(widths) < widths[0]:
        context.cite("Invariance of domain: no continuous map of an open set of R^m into R^k, k < m, is injective.")
        return Range(ZERO, ZERO)
    sufficient, necessary = (stack_loss(law, part, counted, context) for part in (widths, open_prefix(widths)))
    return Range(1 - sufficient.high, 1 - necessary.low)


def _injectivity(statement: Statement, evidence: Evidence, context: Context) -> Range:
    if statement["activation"] is not None:
        _require_monotone(statement["activation"], evidence, context)
    return injectivity_range(*_stack(statement, context), _counted(evidence), context)


@proves("injective-by-rank", RANDOM_INJECTIVE)
def injective_by_rank(statement: Statement, evidence: Evidence, context: Context) -> None:
    _require_within(_injectivity(statement, evidence, context), _stated(statement))


@refutes("other-probability-by-rank", RANDOM_INJECTIVE)
def other_probability_by_rank(statement: Statement, evidence: Evidence, context: Context) -> None:
    _require_outside(_injectivity(statement, evidence, context), _stated(statement))


@refutes("colliding-draw", RANDOM_INJECTIVE)
def colliding_draw(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A draw of the law's own atoms has positive probability. If it is not injective, the probability is below 1."""
    law, widths = _stack(statement, context)
    require(bool(_stated(statement).low >= 1), "one draw only shows that the probability is below 1")
    atoms, layers = dict(law.atoms), list[dict[str, Any]]()
    for (columns, rows), drawn in zip(pairwise(widths), evidence["draw"], strict=True):
        weight, bias = context.tensor(drawn["weight"]), context.tensor(drawn["bias"])
        require(weight.shape == (rows, columns), "a weight matrix has the wrong shape")
        context.spend(10 * (rows * columns + bias.shape[0]))
        require(all(entry in atoms for entry in weight.values + bias.values), "the draw has probability 0")
        layers.append({"op": "affine", "from": [len(layers)], "weight": weight, "bias": bias})
        layers.append({"op": "activation", "from": [len(layers)], "expression": statement["activation"]})
    drawn_map = {"inputs": widths[0], "layers": layers}
    context.derive(INJECTIVE(drawn_map, [str(LINE)] * widths[0]), "refuted", evidence["collision"])


def unmet_conditions(law: Law, widths: Sequence[int]) -> list[str]:
    """Which conditions of `STANDARD_LAYERS` on the widths and the law fail. Every law here has all its moments."""
    mean, square = (sum(mass * value**power for value, mass in law.atoms) for power in (1, 2))
    conditions = {
        "a layer narrows": any(rows < columns for columns, rows in pairwise(widths)),
        f"the law has mean {mean}": bool(law.atoms) and mean != 0,
        f"the law has second moment {square}": bool(law.atoms) and square != 1,
    }
    return [failure for failure, fails in conditions.items() if fails]


@proves("standard-layers", STANDARD_LAYERS)
def standard_layers(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A strictly monotone function increases if it does so from 0 to 1."""
    require(not unmet_conditions(*_stack(statement, context)), "the widths fall, or the law is not standardised")
    _require_monotone(statement["activation"], evidence, context)
    activation = read_expression(statement["activation"], 1)
    require(bool(enclose_at(activation, ZERO).high < enclose_at(activation, ONE).low), "the activation may decrease")


@refutes("nonstandard-layers", STANDARD_LAYERS)
def nonstandard_layers(statement: Statement, evidence: Evidence, context: Context) -> None:
    """A condition on the widths or the law fails, or the activation does not rise between the two points `fall`."""
    activation = read_expression(statement["activation"], 1)
    if not unmet_conditions(*_stack(statement, context)):
        left, right = map(rational, evidence["fall"])
        falls = left < right and enclose_at(activation, left).low >= enclose_at(activation, right).high
        require(bool(falls), "the activation may rise between these points")
