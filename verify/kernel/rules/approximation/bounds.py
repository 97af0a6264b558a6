"""Upper bounds on the error of a given network. docs/rules/approximation.md has the mathematics."""

from collections.abc import Sequence
from typing import Any

from flint import fmpq

from verify.kernel.approximation import blocks, networks
from verify.kernel.approximation.partition import Comparison
from verify.kernel.approximation.ridges import Enclosed
from verify.kernel.approximation.series import MAX_ORDER
from verify.kernel.approximation.spaces import Composite, Space, read_charted_space
from verify.kernel.approximation.taylor import Taylor
from verify.kernel.bounds import bound
from verify.kernel.core import Claim, Context, Evidence, Statement, proves
from verify.kernel.expressions import Expression, read_expression
from verify.kernel.graph import read_map
from verify.kernel.intervals import LINE, ZERO, Interval, read_box
from verify.kernel.numbers import integer, rational
from verify.kernel.rejection import require

MAX_INPUTS = 6
MAX_TERMS = 64

# On the box, the readout (an expression in x1) of each output of the network is within `bound` of the target.
# The norm "sup" is the largest Euclidean distance, and "l1" the sum over the outputs of the integrals of |error|.
APPROXIMATES = Claim("approximates", ("network", "readout", "target", "domain", "norm", "bound"))

# On the box, which lies in the source space, Exp ∘ map ∘ Log is within geodesic distance `bound` of the target.
APPROXIMATES_ON_MANIFOLD = Claim("approximates-on-manifold", ("source", "map", "image", "target", "domain", "bound"))

# Σ 2^-k s_k / (1 + s_k) ≤ bound, where s_k is the largest error on the ball of radius k in R^inputs.
CLOSE_ON_COMPACTS = Claim("close-on-compacts", ("network", "target", "inputs", "bound"))


def _defined(
    outputs: Sequence[Any], box: Sequence[Interval], hints: Sequence[Any], context: Context
) -> list[Expression]:
    """The expressions in primitives. Rejects unless they are defined on the whole box."""
    require(isinstance(outputs, list), "a target lists its outputs")
    integer(len(outputs), 1, networks.MAX_OUTPUTS)
    found = [read_expression(output, len(box)) for output in outputs]
    for output, hint in zip(found, hints, strict=True):
        bound(output, box, hint, context)
    return found


def _setting(
    statement: Statement, evidence: Evidence, context: Context
) -> tuple[list[Expression], list[Interval], Taylor]:
    box = read_box(statement["domain"])
    require(len(box) <= MAX_INPUTS and all(side.is_bounded for side in box), "the box is unbounded or has many sides")
    target = _defined(
        statement["target"], [Interval(side.low, side.high) for side in box], evidence["defined"], context
    )
    taylor = Taylor(len(box), integer(evidence["order"], 1, MAX_ORDER))
    context.spend(10_000 + 4 * len(box) * len(taylor.slots) ** 2)  # for the matrices that halve a model
    return target, box, taylor


def compare_network(statement: Statement, evidence: Evidence, context: Context) -> Comparison:
    target, box, taylor = _setting(statement, evidence, context)
    norm, readout = statement["norm"], context.expression(statement["readout"], 1)
    require(norm in ("sup", "l1"), "the norm is sup or l1")
    network: Enclosed
    if "slabs" in evidence:
        require(norm == "l1" and readout == "x1", "slabs bound only the L¹ error, without a readout")
        network, slack = blocks.surrogate(statement["network"], box, evidence, taylor, context)
    else:
        network, slack = networks.flatten(statement["network"], box, taylor, context), ZERO
    return Comparison(
        network, readout, target, Space(), box, norm, taylor, context, rational(evidence["resolution"]), slack
    )


def compare_on_manifold(statement: Statement, evidence: Evidence, context: Context) -> Comparison:
    target, box, taylor = _setting(statement, evidence, context)
    layers, image = read_map(statement["map"], context), read_charted_space(statement["image"])
    require(layers.inputs == len(box), "the domain and the map differ in dimension")
    if image.name in ("poincare", "spd"):
        context.cite("Jacobi fields: Exp stretches by at most sinh(κ)/κ in hyperbolic space and on SPD matrices")
    network = Composite(taylor, read_charted_space(statement["source"]), layers, context)
    return Comparison(network, "x1", target, image, box, "sup", taylor, context, rational(evidence["resolution"]))


@proves("taylor-partition", APPROXIMATES)
def taylor_partition(statement: Statement, evidence: Evidence, context: Context) -> None:
    """Taylor models of network minus target meet the bound on the boxes of a partition."""
    compare_network(statement, evidence, context).require_within(rational(statement["bound"]), evidence["tree"])


@proves("geodesic-taylor-partition", APPROXIMATES_ON_MANIFOLD)
def geodesic_taylor_partition(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The same in the tangent space of the image, times a Lipschitz constant of Exp on each box's values."""
    compare_on_manifold(statement, evidence, context).require_within(rational(statement["bound"]), evidence["tree"])


@proves("nested-cubes", CLOSE_ON_COMPACTS)
def nested_cubes(statement: Statement, evidence: Evidence, context: Context) -> None:
    """The cube [-k, k]^d holds ball k, s / (1 + s) increases, and the terms after the K-th sum to less than 2^-K."""
    inputs, terms = integer(statement["inputs"], 1, MAX_INPUTS), integer(len(evidence["cubes"]), 1, MAX_TERMS)
    _defined(statement["target"], [LINE] * inputs, evidence["defined"], context)
    _defined([statement["network"].get("activation", "x1")], [LINE], [None], context)
    total = fmpq(1, 2**terms)
    for k, cube in enumerate(evidence["cubes"], 1):
        error = rational(cube["bound"])
        lemma = APPROXIMATES(statement["network"], "x1", statement["target"], [f"[{-k},{k}]"] * inputs, "sup", error)
        context.derive(lemma, "proved", cube["proof"])
        total += error / (1 + error) / 2**k
    require(bool(total <= rational(statement["bound"])), "the sum may exceed the bound")
