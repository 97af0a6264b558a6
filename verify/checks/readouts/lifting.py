"""What a map onto the circle does to paths: its deck transformation, its sheets, and pictures of lifts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from verify import figures
from verify.certificates import certificate
from verify.checks.formula import plots
from verify.checks.identity import prove_identity
from verify.checks.scalar import points
from verify.kernel.claims import IDENTITY
from verify.kernel.expressions import Expression, variable
from verify.kernel.rules.formulas.subjects import Subject
from verify.kernel.rules.readouts.circles import angles
from verify.maps.numeric import Floats, evaluate
from verify.printing import show
from verify.results import Proposal

MAX_AXES = 4


def deck_transformations(subject: Subject, domain: Sequence[str]) -> list[Proposal]:
    """For each axis along which the map is periodic, the proof that a shift by the period keeps it."""
    proposals, names = [], [variable(axis) for axis in range(len(subject.box))]
    for name in names[:MAX_AXES] if subject.on_whole_space else ():
        length = points.candidate_period(subject.at(["x1" if other == name else "0" for other in names]))
        shifted = subject.at([("+", other, length) if other == name else other for other in names]) if length else None
        if length and shifted and (found := prove_identity(shifted, subject.outputs, domain)):
            x = "x" if len(names) == 1 else name
            note = f"So adding {show(length)} to {x} is a deck transformation."
            by = certificate(IDENTITY(shifted, list(subject.outputs), list(domain)), "proved", found)
            proposals.append(Proposal(f"deck/{name}", note, "The two sides have one normal form.", by))
    return proposals


def _preimages(subject: Subject, levels: Any) -> Floats:
    """Where a monotone angle takes these values, by interpolation; NaN where it takes none."""
    (angle,) = angles(subject.outputs)[0]
    x = np.union1d(points.grid(subject.box[0]), plots.window(subject.box[0]))
    values = evaluate(angle, [x])
    order = [index for index in np.argsort(values, kind="stable") if np.isfinite(values[index])]
    return np.asarray(np.interp(levels, values[order], x[order], np.nan, np.nan))


def sheets(subject: Subject) -> dict[str, list[figures.Figure]]:
    """For a locally injective (cos g, sin g): the sheets over an arc, and the lift of a loop, in floating point."""
    if len(subject.box) != 1 or len(subject.outputs) != 2 or not angles(subject.outputs)[0]:
        return {}
    turns = np.arange(-2, 3)
    ends = np.sort([_preimages(subject, 2 * np.pi * turns + side) for side in (-np.pi / 2, np.pi / 2)], axis=0)
    rows = [
        [int(k), *(None if np.isnan(end) else float(f"{end:.4g}") for end in pair)]
        for k, pair in zip(turns, ends.T, strict=True)
    ]
    title = "Sheets over the right half of the circle, in floating point; an empty cell is an end that does not exist"
    time = np.linspace(-2, 2, 201)
    lift = figures.series("the lift", time, _preimages(subject, 2 * np.pi * time))
    fibre = figures.series("inputs over (1, 0)", turns, _preimages(subject, 2 * np.pi * turns), "points")
    caption = "The path goes round the circle and closes after each turn. Its lift does not close, and may stop."
    plot = figures.xy("Lifting a path", [lift, fibre], caption=caption, x_label="turns of the path", y_label="x")
    return {"tables": [figures.table(title, ["turn", "from", "to"], rows)], "plots": [plot]}


def loop_plots(loop: Sequence[Expression]) -> list[figures.Figure]:
    """A loop in the plane, and its continuous angle, which closes only if the loop does not wind."""
    time = np.linspace(0, 1, 401)
    x, y = (evaluate(item, [time]) for item in loop)
    angle = np.unwrap(np.arctan2(y, x)) / (2 * np.pi)
    trace = [figures.series("the loop", x, y), figures.series("the origin", [0], [0], "points")]
    lifted = [figures.series("the lift", time, angle), figures.series("its ends", [0, 1], angle[[0, -1]], "points")]
    caption = "The loop closes. Its lift ends as many turns from its start as the loop winds."
    return [
        figures.xy("The loop", trace, equal_aspect=True),
        figures.xy("The lifted path", lifted, caption=caption, x_label="time", y_label="angle, in turns"),
    ]
