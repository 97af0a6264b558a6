"""Plots and tables as the plain JSON that a result's `plots` and `tables` hold, and that the report draws."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

Figure = dict[str, Any]
Scale = Literal["linear", "log"]

DIGITS = 9


def plain(values: object) -> Any:
    """An array of any real numbers as nested lists of short floats, with None where one is not finite."""

    def walk(item: Any) -> Any:
        if isinstance(item, list):
            return [walk(entry) for entry in item]
        return float(f"{item:.{DIGITS}g}") if math.isfinite(item) else None

    return walk(np.asarray(values, dtype=float).tolist())


def series(
    label: str,
    x: object,
    y: object,
    style: Literal["line", "dashed", "points"] = "line",
    *,
    low: object = None,
    high: object = None,
) -> Figure:
    """One curve or set of points, with an interval from `low` to `high` around each y.

    A value that is not finite breaks the curve. Series with the same label share a colour and a legend entry.
    """
    interval = {} if low is None else {"low": plain(low), "high": plain(high)}
    return {"label": label, "x": plain(x), "y": plain(y), "style": style, **interval}


def xy(
    title: str,
    series: Iterable[Figure],
    *,
    caption: str = "",
    x_label: str = "",
    y_label: str = "",
    x_scale: Scale = "linear",
    y_scale: Scale = "linear",
    equal_aspect: bool = False,
) -> Figure:
    """Series on one pair of axes. All words are plain text, never TeX."""
    return {
        "kind": "xy",
        "title": title,
        "caption": caption,
        "x_label": x_label,
        "y_label": y_label,
        "x_scale": x_scale,
        "y_scale": y_scale,
        "equal_aspect": equal_aspect,
        "series": list(series),
    }


def points(label: str, x: object, y: object) -> Figure:
    """Points to draw over a panel."""
    return {"label": label, "x": plain(x), "y": plain(y)}


def panel(
    label: str, values: object, *, extent: Sequence[float] | None = None, points: Iterable[Figure] = ()
) -> Figure:
    """An H×W or H×W×3 picture, whose first row is at the top.

    With `extent`, (x0, x1, y0, y1), it is a function on that rectangle instead, and the first row is at y0.
    """
    placed = {} if extent is None else {"extent": plain(extent)}
    return {"label": label, "values": plain(values), **placed, "points": list(points)}


def image(title: str, panels: Iterable[Figure], *, caption: str = "") -> Figure:
    """Panels side by side."""
    return {"kind": "image", "title": title, "caption": caption, "panels": list(panels)}


def table(title: str, columns: Iterable[str], rows: Iterable[Iterable[object]]) -> Figure:
    """Cells are text, integers, floats or None. Anything else, such as a fraction, is shown as it prints."""

    def cell(value: object) -> Any:
        if isinstance(value, float | np.floating):
            return plain(value)
        if isinstance(value, np.generic):
            return value.item()
        return value if value is None or isinstance(value, str | int) else str(value)

    return {"title": title, "columns": list(columns), "rows": [[cell(value) for value in row] for row in rows]}
