"""From a search's outcome to proposals, with the pictures of the target, the network and the error."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verify import figures
from verify.checks.approximation.box import Box
from verify.checks.approximation.goals import Goal
from verify.checks.approximation.search import Outcome
from verify.maps.numeric import Floats
from verify.names import counted
from verify.results import Proposal
from verify.statements import sentence
from verify.statements.phrases import short

Function = Callable[[Floats], Floats]

MAX_SHOWN_OUTPUTS = 3
NORM_NAMES = {"sup": "largest error", "l1": "L¹ error"}
ADVICE = "Try a larger tolerance, a smaller box, or the family shallow with another activation."


def comparison_plots(box: Box, target: Function, model: Function) -> list[figures.Figure]:
    """The target beside the network: curves on a line, or pictures of the first two axes through the centre."""
    axes = [np.linspace(low, high, 601 if len(box) == 1 else 41) for low, high in zip(box.low, box.high, strict=True)]
    grid = np.meshgrid(*axes[:2])
    points = np.tile(box.centre, (grid[0].size, 1))
    points[:, : len(grid)] = np.column_stack([axis.ravel() for axis in grid])
    with np.errstate(all="ignore"):
        wanted, got = (function(box.clip(points)).T[:MAX_SHOWN_OUTPUTS] for function in (target, model))
    suffixes = [""] if len(wanted) == 1 else [f", output {k}" for k in range(1, len(wanted) + 1)]
    outputs = list(zip(suffixes, wanted, got, strict=True))
    if len(box) == 1:
        both = [figures.series(f"target{name}", axes[0], f) for name, f, _ in outputs]
        both += [figures.series(f"network{name}", axes[0], g, "dashed") for name, _, g in outputs]
        errors = [figures.series(f"error{name}", axes[0], g - f) for name, f, g in outputs]
        return [
            figures.xy("The target and its network", both, x_label="x", y_label="value"),
            figures.xy("Network minus target", errors, x_label="x", y_label="error"),
        ]
    extent = [box.low[0], box.high[0], box.low[1], box.high[1]]
    caption = "x1 runs across and x2 up." + " The other inputs are at the centre of the box." * (len(box) > 2)
    return [
        figures.image(
            f"The target and its network{name}",
            [
                figures.panel(label, values.reshape(grid[0].shape), extent=extent)
                for label, values in (("target", f), ("network", g), ("network minus target", g - f))
            ],
            caption=caption,
        )
        for name, f, g in outputs
    ]


def size_plot(lines: Sequence[figures.Figure], size: str, error: str) -> figures.Figure:
    return figures.xy("Error against size", lines, x_label=size, y_label=error, x_scale="log", y_scale="log")


def _growth(goal: Goal, outcome: Outcome) -> dict[str, Any]:
    """Errors of zero have no place on a logarithmic axis, but they stay in the table."""
    rows = [(stage.units, stage.sampled) for stage in outcome.stages]
    lines = [figures.series("sampled", [k for k, _ in rows], [error or np.nan for _, error in rows])]
    lines.append(figures.series("tolerance", [rows[0][0], rows[-1][0]], [goal.tolerance] * 2, "dashed"))
    if outcome.certified is not None and outcome.certified.bound:
        lines.append(figures.series("certified", [outcome.chosen.units], [outcome.certified.bound], "points"))
    name = NORM_NAMES[goal.norm]
    return {
        "plots": [size_plot(lines, "fitted units", name)],
        "tables": [figures.table("As the network grows", ["fitted units", f"sampled {name}"], rows)],
    }


def proposals(goal: Goal, outcome: Outcome, name: str) -> list[Proposal]:
    """The answer. If it misses the tolerance, the weaker bound that was certified follows with its own certificate."""
    certified, sampled = outcome.certified, outcome.chosen.sampled
    candidate = certified.candidate if certified else goal.candidate(outcome.chosen.core)
    fields = {"norm": goal.norm, "bound": None, "tolerance": goal.tolerance, **_growth(goal, outcome)}
    fields["plots"] = [*comparison_plots(goal.box, goal.values, candidate.model), *fields["plots"]]
    if goal.norm == "l1":  # a ResNet may differ from the fitted layer by more than rounding
        points = goal.box.fill(2000, np.random.default_rng(0))
        sampled = float(np.nanmean(goal.errors(candidate.model(points), points))) * goal.box.volume
    fields |= {"sampled_error": sampled, "units": outcome.chosen.units}
    claim = sentence({**candidate.statement, "bound": goal.tolerance}, *goal.notes)
    if certified is None:
        seen = f"The {NORM_NAMES[goal.norm]} found by sampling is {sampled:.3g}."
        if goal.obstacle:
            verdict = "supported" if sampled <= goal.tolerance else "undecided"
            how = f" It comes from {outcome.samples:,} even points and a climb from the worst; it is not certified."
            return [Proposal(name, claim, f"{seen}{how} {goal.obstacle}", verdict=verdict, fields=fields)]
        return [Proposal(name, claim, f"No bound could be certified within the budget. {seen} {ADVICE}", fields=fields)]

    fields["bound"] = certified.bound
    reason = (
        f"Certified: Taylor models in ball arithmetic bound the error on {counted(certified.boxes, 'piece')} of the"
        f" domain. Sampling finds {sampled:.3g}.{candidate.remark}"
    )
    whole = goal.certificate(certified.certificate)
    proved = sentence(whole["statement"], *goal.notes)
    if certified.bound <= goal.tolerance:
        return [Proposal(name, proved, reason, whole, fields=fields)]
    missed = f"The budget ran out. The best certified bound is {short(certified.bound)}, proved below. {ADVICE}"
    best = {"norm": goal.norm, "bound": certified.bound}
    return [Proposal(name, claim, missed, fields=fields), Proposal(f"{name}/best", proved, reason, whole, fields=best)]
