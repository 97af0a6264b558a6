"""Sections of a function of one variable: one exists exactly when a monotone run takes all its values."""

from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from typing import Any

import numpy as np
from flint import fmpq

from verify.checks.findings import Finding, proved, refuted
from verify.checks.formula.structure import tidy
from verify.checks.identity import equality
from verify.checks.scalar import points
from verify.checks.scalar.budget import NotFound
from verify.checks.scalar.folds import Fold, find_fold, is_fold
from verify.checks.scalar.goals import Goal
from verify.checks.scalar.monotone import divergence, monotonicity
from verify.checks.scalar.runs import Run, rounded
from verify.checks.scalar.signs import Signs
from verify.kernel.bounds import at
from verify.kernel.core import PRECISION
from verify.kernel.expressions import Expression, bottom_up, derivative, negate, subtract, variables
from verify.kernel.intervals import LINE, ONE, Infinity, Interval
from verify.kernel.rules.formulas.scalar import diverges
from verify.kernel.rules.readouts.sections import envelope, outside, windows
from verify.maps.numeric import Floats, evaluate, to_float
from verify.printing import show_interval

MAX_FOLDS = 12


def _probes(interval: Interval) -> list[fmpq]:
    return [*(end for end, closed in interval.ends if closed), *map(points.rational_of, points.grid(interval))]


def _values(expression: Expression, probes: Sequence[fmpq]) -> Floats:
    return evaluate(expression, [np.array([to_float(x) for x in probes])])


def widest(expression: Expression, runs: Sequence[Run]) -> list[Run]:
    """The runs that seem to take all the values that any of them takes."""
    spans = [np.arctan(_values(expression, _probes(run.interval))) for run in runs]
    low, high = min(map(np.nanmin, spans)), max(map(np.nanmax, spans))
    full = [
        run
        for run, span in zip(runs, spans, strict=True)
        if run.sign and np.nanmax(span) - np.nanmin(span) > high - low - 1e-6
    ]
    return sorted(full, key=lambda run: (abs(run.interval).low, -run.sign))


def monotone_run(signs: Signs, expression: Expression, interval: Interval, run: Run) -> Finding:
    # An irrational turning point is left to a convex basin around it.
    basins = [None if exact else _basin(signs, expression, interval, run, k) for k, exact in enumerate(run.exact)]
    low = basins[0].high if basins[0] else run.interval.low
    part = run.interval._replace(low=low, high=basins[1].low if basins[1] else run.interval.high)
    ends = [
        _lowest(signs, g, interval, part, rising, basins[rising < 0], run.interval.ends[rising < 0][0])
        for g, rising in ((expression, run.sign), (negate(expression), -run.sign))
    ]
    where = show_interval(rounded(run, 4))
    reason = (
        f"It is strictly monotone on {where if all(run.exact) else 'about ' + where} and takes all its values there, "
        "so its inverse on that interval is a section."
    )
    defined, monotone = signs.defined(expression, [interval]).hint, monotonicity(signs, expression, part)
    return proved(
        reason, "monotone-run", defined=defined, run=str(part), monotone=monotone, lowest=ends[0], highest=ends[1]
    )


def _basin(signs: Signs, expression: Expression, interval: Interval, run: Run, side: int) -> Interval:
    turn = run.interval.ends[side][0]
    for halvings in range(3, 40, 3):
        reach = min(ONE, run.interval.high + -run.interval.low) / 2**halvings
        basin = Interval(
            points.simplest(turn - reach, turn - reach / 2), points.simplest(turn + reach / 2, turn + reach)
        )
        with signs.trying(1 / 4):
            (branch, *others), _, _ = signs.resolved(expression, [basin])
            if not others and interval.includes(basin):
                signs.signed(derivative(derivative(branch)), [basin], Goal(run.sign * (-1) ** side, strict=True))
                return basin
    raise NotFound


def _lowest(
    signs: Signs, g: Expression, interval: Interval, run: Interval, rising: int, basin: Interval | None, end: object
) -> dict[str, object]:
    """The evidence that g goes as low on the run, and the basin at its low `end`, as it does anywhere."""
    if isinstance(end, Infinity):
        with signs.trying(1 / 4):
            evidence = divergence(signs, g, end)
            if diverges(g, end, evidence, signs) < 0:
                return {"diverges": evidence}
    evidence = {"basin": None}
    if basin is not None:
        resolved = signs.resolved(g, [basin])
        curvature = signs.signed(derivative(derivative(resolved.branches[0])), [basin], Goal(1, strict=True))
        evidence = {"basin": basin.ends[rising < 0][0], "kinks": resolved.hints, "curvature": curvature.hint}
        run = run.hull(basin)
    for point in _low_points(g, interval, run, end):
        with signs.trying(7 / 8):
            excess = subtract(g, at(g, [point]))
            hints = [signs.signed(excess, [side], Goal(1)).hint for side in outside(interval, run)]
            return evidence | {"point": point, "outside": hints}
    raise NotFound


def _low_points(g: Expression, interval: Interval, run: Interval, end: Any) -> Iterator[Expression]:
    if end in run:
        yield str(end)
        square = points.simplest(end**2 * (1 - fmpq(1, 2**36)), end**2 * (1 + fmpq(1, 2**36)))
        if square.height_bits() <= 12:  # another turn may be exactly as low as a turn at a square root
            yield "*", "1" if end > 0 else "-1", ("^", str(square), "1/2")
        return
    probes = sorted(_probes(run), key=abs)
    elsewhere = [np.nanmin(_values(g, _probes(side))) for side in outside(interval, run) if not side.is_point]
    values, least = _values(g, probes), min(elsewhere, default=np.inf)
    for index in np.flatnonzero(values < (min(least, 1e300) + max(np.nanmin(values), least - 1)) / 2)[:1]:
        yield str(probes[index])


def _tight_folds(expression: Expression, interval: Interval, runs: Sequence[Run]) -> list[Fold]:
    """Three close points around each turn, and inside each flat."""
    folds = []
    for run, following in zip_longest(runs, runs[1:]):
        widths = [item.interval.high + -item.interval.low for item in (run, following) if item]
        centre, reach = points.middle(run.interval) if run.sign == 0 else run.interval.high, min(ONE, *widths) / 2**12
        if run.sign == 0 or (following and following.sign):
            folds.append((centre - reach, centre, centre + reach))
    folds = [fold for fold in folds if fold[0] in interval and fold[2] in interval and is_fold(expression, fold)]
    return folds[:MAX_FOLDS] or list(filter(None, [find_fold(expression, interval)]))


def folds_apart(signs: Signs, expression: Expression, interval: Interval, runs: Sequence[Run]) -> Finding:
    folds = _tight_folds(expression, interval, runs)
    for chosen in [*([fold] for fold in sorted(folds, key=lambda fold: abs(fold[1]))[:3]), folds]:
        with signs.trying(1 / 2):
            parts = windows(interval, [Interval(fold[0], fold[2]) for fold in chosen])
            missed = [_missed(signs, expression, interval, window, chosen) for window in parts]
            places = ", ".join(f"{to_float(fold[1]):.6g}" for fold in chosen)
            reason = (
                f"The values of a section would form an interval on which the map is injective, so one that does not "
                f"pass its turn or flat at {places}. Every such interval misses a part of the image."
            )
            listed = [{"points": fold, "precision": PRECISION} for fold in chosen]
            return refuted(reason, "folds-apart", folds=listed, missed=missed)
    raise NotFound


def _missed(
    signs: Signs, expression: Expression, interval: Interval, window: Interval, folds: Sequence[Fold]
) -> dict[str, object]:
    """A point whose value is above, or below, all those in the window."""
    centres = [fold[1] for fold in folds]
    probes = sorted([*_probes(interval), *centres], key=abs)
    values, taken = (
        _values(expression, probes),
        _values(expression, [*_probes(window), *(x for x in centres if x in window)]),
    )
    for sign in (1, -1):
        beyond = np.nan_to_num(sign * values - np.nanmax(sign * taken), nan=-1)
        for index in np.flatnonzero((beyond > 0) & (beyond >= min(beyond.max(), 8)))[:1]:
            with signs.trying(1 / 2):
                gap = subtract(expression, at(expression, [str(probes[index])]))
                return {"point": probes[index], "bound": signs.signed(gap, [window], Goal(-sign, strict=True)).hint}
    raise NotFound


def endless_folds(signs: Signs, expression: Expression, interval: Interval) -> Finding:
    """For an oscillation whose swings grow: it folds in every far period, and is unbounded."""
    length = points.candidate_period([expression])
    ends = [end for end in (interval.low, interval.high) if isinstance(end, Infinity)]
    if length is None or not ends:
        raise NotFound

    def rebuild(part: Expression, arguments: list[Expression]) -> Expression:
        return at(part, ["x2"]) if part[0] in ("sin", "cos") else (part[0], *arguments)

    wave = bottom_up(expression, lambda leaf: leaf, rebuild)
    if "x1" not in variables(wave):
        raise NotFound
    phases = [tidy(("*", str(fmpq(k, 8)), length)) for k in range(-2, 10)]
    evidence: dict[str, object] = {
        "wave": wave,
        "period": length,
        "defined": signs.defined(wave, [interval.closure(), LINE]).hint,
    }
    evidence["equal"] = equality(signs, [expression], [at(wave, ["x1", "x1"])], [interval])
    evidence["folds"] = [_far_folds(signs, wave, phases, end) for end in ends]
    reason = (
        "It folds in every period far out, so the values of a section would lie in a bounded interval. "
        "It is bounded there, but its image is not."
    )
    for (number, end), phase in product(enumerate(ends), phases[2:10:2]):
        near, far = np.abs(evaluate(envelope(wave, phase), [end.sign * np.array([1e2, 1e6])]))
        with signs.trying(1 / 4):
            if not far <= near + 0.1:
                grows = divergence(signs, envelope(wave, phase), end)
                return refuted(reason, "endless-folds", crest=phase, end=number, diverges=grows, **evidence)
    raise NotFound


def _far_folds(signs: Signs, wave: Expression, phases: Sequence[Expression], end: Infinity) -> dict[str, object]:
    """Three phases of which the middle one has the greatest value, in every period of a tail."""
    for start, middle in product((16, 1024), (4, 8, 2, 6, 3, 5, 7, 9)):
        a, b, c = phases[middle - 2 : middle + 3 : 2]
        steps = [subtract(envelope(wave, b), envelope(wave, other)) for other in (a, c)]
        tail = points.tail(fmpq(start * end.sign), end)
        if all(points.sampled_sign(step, tail) == 1 for step in steps):
            with signs.trying(1 / 4):
                hints = [signs.signed(step, [tail], Goal(1)).hint for step in steps]
                return {"phases": [a, b, c], "from": fmpq(start * end.sign), "steps": hints}
    raise NotFound
