"""Whether (2/√c) artanh(√c‖(−x) ⊕ y‖) is the ball's distance, for a given formula of ⊕."""

from fractions import Fraction

import numpy as np

from verify import figures
from verify.certificates import accepted, certificate, proof
from verify.kernel.expressions import Expression, negate, substitute
from verify.kernel.rules.geometry.mobius import BALL_DISTANCE
from verify.kernel.rules.geometry.plane import Plane
from verify.reference import poincare
from verify.results import Proposal
from verify.statements import sentence

ATTEMPTS = 16
NOTE = "The right side is c‖(−x) ⊕ y‖² for the given ⊕, so this says that d = (2/√c) artanh(√c‖(−x) ⊕ y‖)."


def check_distance(x_weight: Expression, y_weight: Expression, seed: int) -> Proposal:
    """x ⊕ y = x_weight · x + y_weight · y, both expressions in (x1, x2, x3, x4) = (c, x·x, x·y, y·y)."""
    a, b = (substitute(weight, {"x3": negate("x3")}) for weight in (x_weight, y_weight))
    statement = BALL_DISTANCE(("*", "x1", Plane("x2", "x3", "x4").dot((negate(a), b), (negate(a), b))))
    claim = sentence(statement, NOTE)
    if accepted(proved := certificate(statement, "proved", proof("half-angle-identity"))):
        reason = "c‖(−x) ⊕ y‖² and tanh²(√c d/2) are the same rational function of c and three inner products."
        return Proposal("distance", claim, reason, proved, fields={"plots": [geodesics_plot()]})
    generator = np.random.default_rng(seed)
    for attempt in range(ATTEMPTS):
        x, y = ([Fraction(int(k), 8) for k in row] for row in generator.integers(-4, 5, (2, 2)))
        c = Fraction(1) if attempt < ATTEMPTS // 2 else Fraction(attempt, ATTEMPTS + 1)
        if accepted(refuted := certificate(statement, "refuted", proof("other-distance", c=c, x=x, y=y))):
            reason = f"It gives another value at c = {c}, x = ({x[0]}, {x[1]}) and y = ({y[0]}, {y[1]})."
            return Proposal("distance", claim, reason, refuted)
    return Proposal("distance", claim, "No identity was found, and no sampled pair of points tells the two apart.")


def geodesics_plot() -> figures.Figure:
    """Geodesics and circles around a point off the centre of the unit disc."""
    x, turn = np.array([0.45, 0.25]), np.linspace(0, 2 * np.pi, 121)
    units = np.stack([np.cos(turn), np.sin(turn)], axis=1)
    tangents = units / np.sqrt(poincare.inner(x, units, units, 1))[:, None]
    curves = [figures.series("boundary", *units.T)]
    curves += [
        figures.series("geodesics", *poincare.exp(x, np.outer(np.linspace(0, 7, 57), v), 1).T) for v in tangents[:-1:10]
    ]
    for radius in (1, 2, 3):
        circle = poincare.exp(x, radius * tangents, 1)
        curves.append(figures.series("distance 1, 2, 3", circle[:, 0], circle[:, 1], "dashed"))
    caption = "Geodesics are arcs that meet the boundary at right angles. Equal distances crowd towards the boundary."
    return figures.xy("Geodesics in the disc", curves, caption=caption, equal_aspect=True)
