"""How the error of a round trip grows with the radius in float32 and float64, and where each dtype gives out."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from verify import figures
from verify.reference.arrays import Array

DTYPES = ("float32", "float64")
HALF_DIGITS = {"float32": 3, "float64": 8}
RADII = 2.0 ** np.arange(-4, 11.01, 1 / 16)
CONDITION_POINTS = 16


def relative_errors(got: Array, wanted: Array) -> Array:
    """‖got − wanted‖∞/‖wanted‖∞ for each row; infinite where that is not a number."""
    got, wanted = (np.reshape(each, (len(wanted), -1)).astype(float) for each in (got, wanted))
    with np.errstate(all="ignore"):
        gaps = np.abs(got - wanted).max(axis=1)
        return np.nan_to_num(np.where(gaps == 0, 0, gaps / np.abs(wanted).max(axis=1)), nan=np.inf, posinf=np.inf)


def _show_cut_locus(distance: float) -> str:
    return {np.pi: "π", np.pi / 2: "π/2"}.get(distance, f"{distance:.6g}")


def show_radius(radius: float, cut_locus: float) -> str:
    near = 0 < 1 - radius / cut_locus < 0.003
    return f"{_show_cut_locus(cut_locus)} − {cut_locus - radius:.1e}" if near else f"{radius:.4g}"


@dataclass(frozen=True)
class Sweep:
    """For each dtype, the errors by direction and radius; and the second map's relative condition number by radius."""

    radii: Array
    errors: Mapping[str, Array]
    condition: Callable[[float], float]

    def worst(self, dtype: str) -> Array:
        return np.asarray(self.errors[dtype].max(axis=0))

    def first_failure(self, dtype: str, digits: int) -> int | None:
        """The index of the first radius at which fewer digits are left."""
        return next(map(int, np.flatnonzero(self.worst(dtype) > 10.0**-digits)), None)

    def limit(self, dtype: str, digits: int) -> dict[str, Any]:
        """The last radius before the first failure, with its condition number. None if no radius fails."""
        index = self.first_failure(dtype, digits)
        radius = None if index is None else float(self.radii[index - 1]) if index else 0.0
        condition = self.condition(radius) if radius else None
        return {"dtype": dtype, "digits": digits, "radius": radius, "condition": condition}

    def fields(self, title: str, cut_locus: float = np.inf) -> dict[str, Any]:
        """The limits at half of each dtype's digits and at one digit, as data, as a table and as plots."""
        limits = [self.limit(dtype, digits) for dtype in DTYPES for digits in (HALF_DIGITS[dtype], 1)]
        rows = [
            [each["dtype"], each["digits"], self._show(each["radius"], cut_locus), _short(each["condition"])]
            for each in limits
        ]
        table = figures.table(
            "Where each dtype gives out", ["Dtype", "Digits", "Kept to radius", "Condition number"], rows
        )
        last = self.first_failure("float64", 1)
        shown = np.flatnonzero(self.radii <= (np.inf if last is None else 1.5 * self.radii[last]))
        plots = [self._plot(title, "radius", self.radii, shown)]
        if cut_locus < np.inf:
            approach = np.flatnonzero((self.radii > 0.64 * cut_locus) & (self.radii < cut_locus))
            label = f"{_show_cut_locus(cut_locus)} − radius"
            plots.append(self._plot("Approaching the cut locus", label, cut_locus - self.radii, approach))
        return {"breakdown": limits, "tables": [table], "plots": plots}

    def _show(self, radius: float | None, cut_locus: float) -> str:
        return f"{self.radii[-1]:.4g}, the furthest tried" if radius is None else show_radius(radius, cut_locus)

    def _plot(self, title: str, label: str, positions: Array, shown: Array) -> figures.Figure:
        usable = shown[shown < (self.first_failure("float64", 1) or len(self.radii))]
        coarse = usable[np.unique(np.linspace(0, len(usable) - 1, min(len(usable), CONDITION_POINTS)).astype(int))]
        conditions = np.array([self.condition(float(radius)) for radius in self.radii[coarse]])
        curves = []
        for dtype in DTYPES:
            eps = float(np.finfo(dtype).eps)
            curves.append(figures.series(dtype, positions[shown], np.clip(self.worst(dtype)[shown], eps / 16, 1)))
            curves.append(figures.series(dtype, positions[coarse], np.clip(eps * conditions, eps / 16, 1), "dashed"))
        caption = (
            "Solid: the worst relative error among the sampled directions, shown between ε/16 and 1. Dashed: ε times "
            "the condition number of the second map, which is what rounding the first map's result alone can cost."
        )
        return figures.xy(
            title, curves, caption=caption, x_label=label, y_label="relative error", x_scale="log", y_scale="log"
        )


def _short(number: float | None) -> str | None:
    return f"{number:.2g}" if number is not None and math.isfinite(number) else None
