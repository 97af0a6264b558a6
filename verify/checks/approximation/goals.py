"""What a search aims at: the values that its hidden layer should take, and the statement that will be certified."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from verify.certificates import Certificate
from verify.checks.approximation import families, residual
from verify.checks.approximation.box import Box
from verify.checks.approximation.networks import Network, Shallow
from verify.checks.formula.continuity import prove_continuous, singularity
from verify.errors import InputError
from verify.kernel.approximation.networks import MAX_OUTPUTS
from verify.kernel.approximation.partition import Comparison
from verify.kernel.approximation.ridges import kinks
from verify.kernel.core import Context, Evidence, Rule, Statement
from verify.kernel.expressions import Expression, read_expression
from verify.kernel.rules.approximation import bounds
from verify.maps.domain import Domain
from verify.maps.formula import Formula
from verify.maps.graph import Graph
from verify.maps.numeric import Floats, evaluate

NORMS = {"shallow": "sup", "cnn": "sup", "narrow": "l1", "resnet": "l1"}
SMALLEST_TOLERANCE = Fraction(1, 10**100)
MAX_UNITS = 2000
MAX_TAPS = 600  # of the CNN's long filter, whose roots cost the cube of this


@dataclass(frozen=True)
class Candidate:
    """A model, with its statement but for the bound, and its evidence but for the partition."""

    network: Network | Graph  # what can be saved
    model: Callable[[Floats], Floats]  # from the target's inputs to its outputs
    rounding: float
    rule: Rule
    compare: Callable[[Statement, Evidence, Context], Comparison]
    statement: Statement
    evidence: Evidence
    remark: str = ""


def require_tolerance(tolerance: Fraction) -> Fraction:
    if not SMALLEST_TOLERANCE <= tolerance <= 1 / SMALLEST_TOLERANCE:
        raise InputError("the tolerance must be a positive number, from 1e-100 to 1e100")
    return tolerance


def definedness(target: Formula, domain: Domain) -> list[Any]:
    """The hints that show each output to be defined on the domain. A pole or a gap is refused, with its place."""
    if len(target.outputs) > MAX_OUTPUTS:
        raise InputError(f"the target has {len(target.outputs)} outputs; the limit is {MAX_OUTPUTS}")
    if (found := prove_continuous(target, domain)) is not None:
        return list(found["evidence"]["defined"])
    place = singularity(target, domain)
    trouble = place.describe() if place else "may have a pole, or a root or logarithm of a negative number"
    raise InputError(f"the target {target} {trouble}; it must be continuous on the whole closed domain")


def values_of(target: Formula, points: Floats) -> Floats:
    return np.column_stack([evaluate(output, list(points.T)) for output in target.outputs])


def is_piecewise_linear(activation: Expression) -> bool:
    return kinks(read_expression(activation, 1))[1]


def taylor_order(activation: Expression, inputs: int) -> int:
    """Kinks need small boxes anyway. Without them, a high order saves more boxes than it costs."""
    if is_piecewise_linear(activation):
        return {1: 4, 2: 3, 3: 3}.get(inputs, 2)
    return {1: 8, 2: 6, 3: 4}.get(inputs, 2)


class Goal(ABC):
    norm = "sup"
    max_units = MAX_UNITS
    share = 0.8  # of the tolerance that the sampled error may take; the rest is room for the proof
    obstacle = ""  # why no bound can be certified, if none can
    notes: tuple[str, ...] = ()  # what was idealised in reading its fixed parts

    def __init__(self, box: Box, tolerance: Fraction) -> None:
        self.box, self.tolerance = box, require_tolerance(tolerance)

    @abstractmethod
    def values(self, points: Floats) -> Floats:
        """The target."""

    def features(self, points: Floats) -> Floats:
        """The input of the hidden layer."""
        return points

    def lifted(self, points: Floats) -> Floats:
        """What the output layer should give."""
        return self.values(points)

    def weights(self, lifted: Floats) -> Floats:
        """How much a squared error in each lifted value matters."""
        return np.ones(len(lifted))

    @abstractmethod
    def errors(self, outputs: Floats, points: Floats) -> Floats:
        """The model's error at each point, given what its output layer gives there."""

    @abstractmethod
    def candidate(self, core: Shallow) -> Candidate:
        """The whole model around a fitted layer."""

    def certificate(self, of_bound: Certificate) -> Certificate:
        """The certificate of the goal, given the one of the bound."""
        return of_bound


class Euclidean(Goal):
    readout: Expression = "x1"

    def __init__(self, target: Formula, box: Box, tolerance: Fraction, family: str, sparsity: int = 2) -> None:
        super().__init__(box, tolerance)
        self.target, self.family, self.sparsity = target, family, sparsity
        self.hints = definedness(target, box.domain)
        self.norm = NORMS[family]
        if family == "cnn":
            self.max_units = MAX_TAPS // len(box)
        if self.norm == "l1":
            self.share = 0.4 if family == "resnet" and len(box) > 1 else 0.6

    def values(self, points: Floats) -> Floats:
        return values_of(self.target, points)

    def errors(self, outputs: Floats, points: Floats) -> Floats:
        difference = evaluate(self.readout, [outputs]) - self.values(points)
        return np.asarray(np.linalg.norm(difference, 2 if self.norm == "sup" else 1, axis=1))

    def candidate(self, core: Shallow) -> Candidate:
        builders: Mapping[str, Callable[[], families.Built]] = {
            "shallow": lambda: families.shallow(core, self.box),
            "narrow": lambda: families.narrow(core, self.box),
            "cnn": lambda: families.convolutional(core, self.box, self.sparsity),
            "resnet": lambda: residual.residual(core, self.box, float(self.tolerance)),
        }
        built = builders[self.family]()
        network, domain = built.network, self.box.domain
        return Candidate(
            network=network,
            model=lambda points: evaluate(self.readout, [network(points)]),
            rounding=built.rounding * (self.box.volume if self.norm == "l1" else 1),
            rule=bounds.taylor_partition,
            compare=bounds.compare_network,
            statement=bounds.APPROXIMATES(network.statement(), self.readout, self.target.outputs, domain, self.norm, 0),
            evidence={"defined": self.hints, "order": taylor_order(core.activation, len(domain)), **built.evidence},
        )
