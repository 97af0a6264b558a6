"""Table 1 beside our runs, and what the runs say about its conclusions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from verify import figures
from verify.experiments import intervals
from verify.experiments.housing.data import PUBLISHED_ROWS, Split
from verify.experiments.housing.models import MODELS, Settings, metrics
from verify.experiments.intervals import Mean
from verify.results import Proposal

# By model, what `train` gave for each run, with the verdict on its feature map's injectivity under "injective".
Outcomes = Mapping[str, Sequence[Mapping[str, Any]]]

TOLERANCE = 0.02  # in the test MAE
MEASURES = ("test_mae", "test_mse", "test_mape", "train_mae", "train_mse", "train_mape")

# Kratsios and Bilokopytov (2020), Table 1, in the order of `MEASURES`.
PUBLISHED = {
    "Good": (0.318, 0.247, 16.714, 0.252, 0.174, 12.921),
    "Rand": (0.320, 0.259, 17.626, 0.296, 0.234, 15.668),
    "Bad": (0.876, 1.355, 48.051, 0.887, 1.409, 48.698),
    "Vanilla": (0.320, 0.257, 17.427, 0.284, 0.209, 14.878),
}


def _column(runs: Sequence[Mapping[str, Any]], measure: str = "test_mae") -> list[float]:
    return [run["metrics"][measure] for run in runs]


def _baseline(data: Split) -> dict[str, float]:
    median = np.median(data.train_y)
    return metrics(np.full_like(data.train_y, median), np.full_like(data.test_y, median), data)


def constant(data: Split) -> Proposal:
    found = _baseline(data)
    return Proposal(
        "housing/constant",
        f"Always predicting the median of the training rows has a test MAE of {found['test_mae']:.3f}.",
        f"This baseline uses no feature. The published test MAE of Bad is {PUBLISHED['Bad'][0]}.",
        verdict="supported",
        fields={"metrics": {measure: found[measure] for measure in MEASURES} | found},
    )


def model(name: str, runs: Sequence[Mapping[str, Any]]) -> Proposal:
    about, error = MODELS[name], intervals.mean(_column(runs))
    means = {measure: intervals.mean(_column(runs, measure)).value for measure in (*MEASURES, *runs[0]["metrics"])}
    found = {"test_mae": error.value, "test_mae_low": error.low, "test_mae_high": error.high, **means}
    reason = (
        f"It has {about.description}." + " Its output starts at the median, where no ReLU cuts it off." * about.alive
    )
    reason += f" The interval is Student's at 95%, over {len(runs)} seeds."
    fields: dict[str, object] = {"runs": _column(runs)}
    if about.published:
        published = dict(zip(MEASURES, PUBLISHED[about.published], strict=True))
        found |= {f"published_{measure}": value for measure, value in published.items()}
        fields["reproduced"] = abs(error.value - published["test_mae"]) <= TOLERANCE
        outcome = "reproduced" if fields["reproduced"] else "not reproduced"
        reason += f" The published {published['test_mae']:.3f} is {outcome} to within {TOLERANCE}."
    if constants := sum(run["constant"] for run in runs):
        each = ", ".join(f"{value:.3f}" for value in _column(runs))
        reason += f" In {constants} of the runs it predicts one value for every row. The runs' errors are {each}."
    fields["metrics"] = {measure: value for measure, value in found.items() if np.isfinite(value)}
    claim = f"The test MAE of the model “{about.title}” is {error:.3f}."
    return Proposal(f"housing/{name}", claim, reason, verdict="supported", fields=fields)


def _cell(mean: Mean) -> str:
    return f"{mean:.3f}" if mean.value < 1e4 else "unbounded"


def table(outcomes: Outcomes, data: Split, settings: Settings) -> Proposal:
    rows: list[list[object]] = [
        [MODELS[name].title, *(_cell(intervals.mean(_column(runs, measure))) for measure in MEASURES)]
        for name, runs in outcomes.items()
    ]
    baseline = _baseline(data)
    rows.append(["Constant", *(f"{baseline[measure]:.3f}" for measure in MEASURES)])
    rows += [[f"Published {title}", *(f"{value:.3f}" for value in values)] for title, values in PUBLISHED.items()]
    columns = ["model", *(f"{part} {measure.upper()}" for part, measure in (name.split("_") for name in MEASURES))]
    curves = [
        figures.series(MODELS[name].title, runs[0]["curve"][0], np.median([run["curve"][1] for run in runs], axis=0))
        for name, runs in outcomes.items()
    ]
    plot = figures.xy(
        "Learning curves", curves, caption="Medians over seeds.", x_label="epoch", y_label="training MAE", y_scale="log"
    )
    compared = {name: model(name, runs).fields for name, runs in outcomes.items() if MODELS[name].published}
    apart = [f"“{MODELS[name].title}”" for name, fields in compared.items() if not fields["reproduced"]]
    reason = (
        f"Each model ran from {settings.runs} seeds, with {settings.width} hidden units and {settings.epochs} epochs. "
        "MAPE divides by the prediction, as in the published code."
    )
    if (size := len(data.train_y) + len(data.test_y)) != PUBLISHED_ROWS:
        reason += f" This table has {size:,} rows and the published one {PUBLISHED_ROWS:,}, so the figures differ."
    return Proposal(
        "housing/table-1",
        f"Of {len(compared)} models, {len(compared) - len(apart)} come within {TOLERANCE} of the published test MAE.",
        reason + (f" Further apart: {', '.join(apart)}." if apart else ""),
        verdict="supported",
        fields={"tables": [figures.table("Table 1, with 95% intervals", columns, rows)], "plots": [plot]},
    )


def improvement(outcomes: Outcomes) -> Proposal:
    gain = intervals.difference(_column(outcomes["vanilla"]), _column(outcomes["good"]))
    return Proposal(
        "housing/good-beats-vanilla",
        "Good has a lower test MAE than Vanilla.",
        f"Vanilla's minus Good's is {gain:.4f} at 95%" + ("." if gain.low > 0 else ", so these runs do not show it."),
        verdict="supported" if gain.low > 0 else "undecided",
        fields={"metrics": {"gain": gain.value, "gain_low": gain.low, "gain_high": gain.high}},
    )


def _run_table(outcomes: Outcomes) -> figures.Figure:
    columns = ("model", "run", "test MAE", "dead at the start", "dead at the end", "injective", "training rows merged")
    rows = [
        [
            MODELS[name].title,
            number,
            f"{run['metrics']['test_mae']:.3f}",
            *(run[moment] or "nothing" for moment in ("dead_at_start", "dead_layer")),
            run["injective"],
            run["merged_rows"],
        ]
        for name, runs in outcomes.items()
        for number, run in enumerate(runs, 1)
    ]
    return figures.table("Each run with ReLU layers: its first wholly dead layer, and its feature map", columns, rows)


def diagnosis(outcomes: Outcomes, data: Split) -> Proposal:
    """A run has failed if it is nearer to the constant's error than to Vanilla's.

    Dead units explain the failures if each has a dead layer while non-injective feature maps train well. Lost
    injectivity explains them if each has merged training rows and no dead layer.
    """
    bad = {name: runs for name, runs in outcomes.items() if MODELS[name].has_relu_layers}
    runs = [run for group in bad.values() for run in group]
    reference = float(np.mean(_column(outcomes["vanilla"])))
    threshold = (reference + _baseline(data)["test_mae"]) / 2
    failed = [run for run in runs if run["metrics"]["test_mae"] > threshold]
    healthy = [run for run in runs if run["metrics"]["test_mae"] <= threshold and run["injective"] == "refuted"]
    dead = sum(bool(run["dead_layer"]) for run in failed)
    merging = sum(run["merged_rows"] > 0 and not run["dead_layer"] for run in failed)
    counts = {
        "failed_runs": len(failed),
        "failed_with_dead_layer": dead,
        "trained_though_not_injective": len(healthy),
        "failed_with_no_merged_rows": sum(not run["merged_rows"] for run in failed),
    }
    reason = (
        f"Of {len(runs)} runs with ReLU layers, {len(failed)} failed. Of those, {dead} have a layer that is 0 on every "
        f"training row, and {counts['failed_with_no_merged_rows']} have a feature map that keeps all training rows "
        f"apart. {len(healthy)} runs trained although their feature map is proved not injective"
    )
    reason += (
        f": their mean test MAE is {np.mean(_column(healthy)):.3f}, and Vanilla's {reference:.3f}." if healthy else "."
    )
    cause = None
    if failed and dead == len(failed) and healthy:
        cause = "dead units, and not from lost injectivity"
    elif failed and merging == len(failed):
        cause = "lost injectivity, and not from dead units"
    return Proposal(
        "housing/diagnosis",
        f"Bad's failure comes from {cause or 'just one of dead units and lost injectivity'}.",
        reason,
        verdict="supported" if cause else "undecided",
        fields={"metrics": counts, "tables": [_run_table(bad)]},
    )


def findings(outcomes: Outcomes, data: Split, settings: Settings) -> list[Proposal]:
    models = [model(name, runs) for name, runs in outcomes.items()]
    return [table(outcomes, data, settings), diagnosis(outcomes, data), improvement(outcomes), *models, constant(data)]
