"""Logistic networks that approximate soft classifiers, and the hard classifiers that thresholding them gives."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from scipy import special

from verify import figures
from verify.certificates import Certificate, accepted, certificate, proof
from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import NORMS, Euclidean, values_of
from verify.errors import InputError
from verify.kernel.expressions import Expression, negate, substitute
from verify.kernel.rules.approximation.classifiers import CLASSIFIES, INDICATOR_FLOOR, THRESHOLDS
from verify.maps.formula import Formula
from verify.maps.numeric import Floats, evaluate
from verify.printing import show_number
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import short

CLIPPED = 0.3  # the share of the tolerance that is given up where the target is 0 or 1, whose logits are infinite


def two_sided_profile(threshold: Fraction) -> Expression:
    """α + (1 - α) min(1, max(t, 0)) - α min(1, max(-t, 0)), for t the signed distance from the class's boundary."""
    inside, outside = (("min", "1", ("max", t, "0")) for t in ("x1", negate("x1")))
    return "+", str(threshold), ("*", str(1 - threshold), inside), ("*", str(-threshold), outside)


class Logistic(Euclidean):
    """The logistic function of a network, for a target with values in [0, 1]."""

    readout = ("sigmoid", "x1")

    def __init__(self, target: Formula, box: Box, tolerance: Fraction, family: str, sparsity: int = 2) -> None:
        if NORMS[family] != "sup":
            raise InputError("a logistic network is certified in the sup norm: use the family shallow or cnn")
        super().__init__(target, box, tolerance, family, sparsity)

    def lifted(self, points: Floats) -> Floats:
        edge = CLIPPED * min(float(self.tolerance), 1) / np.sqrt(len(self.target.outputs))
        return np.asarray(special.logit(np.clip(self.values(points), edge, 1 - edge)))

    def weights(self, lifted: Floats) -> Floats:
        return np.asarray(np.mean((special.expit(lifted) * special.expit(-lifted) + 0.02) ** 2, axis=1))


@dataclass(frozen=True)
class Classes:
    """The open sets {g > 0}, one for each output g of `levels`."""

    levels: Formula
    threshold: Fraction

    def __post_init__(self) -> None:
        if not 0 < self.threshold < 1:
            raise InputError(f"the threshold must lie strictly between 0 and 1, not {show_number(self.threshold)}")


class Classifier(Logistic):
    """Within ε of the soft classifier, the labels are right wherever |g| is above ε / min(α, 1 - α)."""

    def __init__(self, classes: Classes, box: Box, margin: Fraction, family: str, sparsity: int = 2) -> None:
        if not 0 < margin <= 1:
            raise InputError(f"the margin must be above 0 and at most 1, not {show_number(margin)}")
        self.classes, self.margin, self.profile = classes, margin, two_sided_profile(classes.threshold)
        self.gain = min(classes.threshold, 1 - classes.threshold)
        soft = tuple(substitute(self.profile, {"x1": level}) for level in classes.levels.outputs)
        super().__init__(Formula(len(box), soft), box, margin * self.gain * Fraction(99, 100), family, sparsity)

    def certificate(self, soft: Certificate) -> Certificate:
        statement, bound = soft["statement"], soft["statement"]["bound"]
        if bound > self.tolerance:
            return soft
        fields = self.classes.levels.outputs, self.profile, self.box.domain, self.classes.threshold, self.margin, bound
        claim = CLASSIFIES(statement["network"], self.readout, *fields)
        return certificate(claim, "proved", proof("soft-to-hard", soft=proof(soft["rule"], **soft["evidence"])))


def thresholds(profile: Expression, threshold: Fraction, seed: int) -> Proposal:
    """Whether thresholding profile ∘ g gives the set {g > 0}, for every g."""
    t = np.linspace(-2, 2, 401)
    lines = [
        figures.series("s", t, evaluate(profile, [t])),
        figures.series("threshold", [-2, 2], [threshold] * 2, "dashed"),
    ]
    fields = {"plots": [figures.xy("The profile", lines, x_label="t = g(x)", y_label="s(t)")]}
    statement = THRESHOLDS(profile, threshold)
    claim = sentence(statement)
    if accepted(whole := certificate(statement, "proved", proof("profile-ranges"))):
        reason = "Exact intervals with open and closed ends enclose s on t > 0 and on t ≤ 0."
        return Proposal("thresholds", claim, reason, whole, fields=fields)
    for at in (sign * Fraction(2) ** k for k in sorted(range(-60, 61), key=abs) for sign in (-1, 1, 0)):
        if accepted(whole := certificate(statement, "refuted", proof("wrong-label", at=at))):
            reason = (
                f"At t = {short(at)} it is {'not above' if at > 0 else 'above'} the threshold, so that label is wrong."
            )
            return Proposal("thresholds", claim, reason, whole, fields=fields)
    reason = "No wrong label was found, but intervals do not settle it. Write s so that each half-line meets t once."
    return Proposal("thresholds", claim, reason, fields=fields)


def indicator_floor(level: Formula, box: Box, seed: int) -> Proposal:
    """No continuous model is nearer than 1/2 to the ideal classifier of a class that splits the box."""
    statement = INDICATOR_FLOOR(level.outputs[0], box.domain)
    claim = sentence(statement)
    points = box.fill(2000, np.random.default_rng(seed))
    values = np.nan_to_num(values_of(level, points)[:, 0])
    inside, outside = points[np.argmax(values)].tolist(), points[np.argmin(values)].tolist()
    by = proof("indicator-jump", inside=inside, outside=outside)
    if not accepted(whole := certificate(statement, "proved", by)):
        return Proposal("indicator", claim, "No pair of points was found, one in the class and one outside it.")
    reason = "The box is connected and has a point in the class and one outside, so a closer function would cross 1/2."
    return Proposal("indicator", claim, reason, whole, fields={"floor": Fraction(1, 2)})
