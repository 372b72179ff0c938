"""The plots of groups of samples that the reports of subtypes and outcomes share."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from oncofactor.modules.values.slabs import spaced
from oncofactor.report.drawing import INK, Drawing, Plot, round_ticks
from oncofactor.report.figures import GREY, PALETTE, colours, label
from oncofactor.report.modules.heat import RISING, Ramp, heat_map, swatch
from oncofactor.stats.kaplan_meier import survival_curve

MOST_POINTS = 1500
MOST_GROUPS = 20
LETTER = 6.8
"""Pixels, at most, of the usual text."""

_MOST_STEPS = 300


def colour_of(names: Iterable[str]) -> dict[str, str]:
    """A colour for each group."""
    names = list(names)
    return dict(zip(names, colours(len(names)), strict=True))


def room(names: Iterable[object], most: int = 32) -> float:
    """The pixels that the longest of these labels takes."""
    return LETTER * max((len(label(name, most)) for name in names), default=0)


def padded(values: ArrayLike) -> tuple[float, float]:
    """The range of an axis that shows all `values`."""
    low, high = np.nanmin(np.asarray(values, float)), np.nanmax(np.asarray(values, float))
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def legend(drawing: Drawing, x: float, y: float, entries: Mapping[str, str]) -> None:
    """Names and their colours, one under the other."""
    for row, (name, colour) in enumerate(list(entries.items())[:MOST_GROUPS]):
        swatch(drawing, x, y + 16 * row, colour, label(name))


def survival_drawing(patients: pd.DataFrame, groups: pd.Series, colour: Mapping[str, str], time: str) -> Drawing:
    """The Kaplan-Meier curve of each group of `patients`, who have `time` and `event`, above the numbers at risk."""
    names = [name for name in colour if (groups == name).any()][:MOST_GROUPS]
    left, end = max(room(names) + 50, 70), float(patients["time"].max()) or 1.0
    title = "Time" if time.lower() == "time" else f"Time ({label(time, 50)})"
    drawing = Drawing(left + 500, 345 + 15 * len(names))
    plot = Plot(drawing, (left, 12, 470, 270), (0, end), (0, 1), title, "Share with no event")
    drawing.text(4, 330, "At risk", bold=True, size=10)
    for row, name in enumerate(names):
        curve = pd.DataFrame(survival_curve(*patients[groups == name][["time", "event"]].to_numpy(float).T))
        steps = curve.iloc[:: -(len(curve) // _MOST_STEPS + 1)].iloc[::-1]
        times, shares = np.append(0, steps["time"].repeat(2)), np.append(1, steps["survival"]).repeat(2)[:-1]
        drawing.line(plot.x(times), plot.y(shares), colour[name], 1.8)
        censored = steps[steps["censored"] > 0]
        drawing.dots(plot.x(censored["time"]), plot.y(censored["survival"]), colour[name], 1.8)
        swatch(drawing, 4, 334 + 15 * row, colour[name], label(name))
        for tick in round_ticks(0, end):
            count = np.append(curve["at_risk"], 0)[np.searchsorted(curve["time"], tick)]
            drawing.text(float(plot.x(tick)), 344 + 15 * row, f"{count:,}", "middle", size=10)
    return drawing


def groups_drawing(values: pd.Series, groups: pd.Series, colour: Mapping[str, str], what: str) -> Drawing:
    """A row of dots for each group's `values`, with their median and middle half."""
    values = values.dropna()
    groups = groups.reindex(values.index)
    names = [name for name in colour if (groups == name).any()][:MOST_GROUPS]
    left, random = room(names) + 20, np.random.default_rng(0)
    drawing = Drawing(left + 350, 34 * len(names) + 52)
    plot = Plot(drawing, (left, 8, 325, 34 * len(names)), padded(values), (0, 1), label(what, 50))
    for row, name in enumerate(names):
        own, middle = values[groups == name].to_numpy(), 25 + 34 * row
        shown = own[spaced(len(own), MOST_POINTS // 5)]
        drawing.dots(plot.x(shown), middle + random.uniform(-11, 11, len(shown)), colour[name], 2, 0.6)
        low, median, high = plot.x(np.quantile(own, [0.25, 0.5, 0.75]))
        drawing.line([low, high], [middle, middle], INK, 1.2)
        drawing.line([median, median], [middle - 12, middle + 12], INK, 2)
        drawing.text(left - 8, middle + 4, label(name), "end")
    return drawing


def scatter_drawing(x: pd.Series, y: pd.Series, x_label: str, y_label: str, *, diagonal: bool = False) -> Drawing:
    """A dot for each sample that has both, or for an even share of many."""
    points = pd.DataFrame({"x": x, "y": y}).dropna().to_numpy()
    points = points[spaced(len(points), MOST_POINTS)]
    ranges = (padded(points),) * 2 if diagonal else (padded(points[:, 0]), padded(points[:, 1]))
    drawing = Drawing(380, 320)
    plot = Plot(drawing, (84, 10, 270, 265), ranges[0], ranges[1], label(x_label, 44), label(y_label, 40))
    if diagonal:
        drawing.line(plot.x(ranges[0]), plot.y(ranges[0]), GREY, 0.8, (3, 3))
    drawing.dots(plot.x(points[:, 0]), plot.y(points[:, 1]), PALETTE[0], 2.6 if len(points) < 300 else 1.8, 0.6)
    return drawing


def grid_drawing(shades: pd.DataFrame, texts: pd.DataFrame, heading: str, ramp: Ramp = RISING) -> Drawing:
    """A small table as coloured cells with `texts` in them. `shades` run from 0 to 1."""
    (rows, columns), widest = shades.shape, room(shades.columns, 24)
    across = 62 if columns <= 12 else 40
    turned = widest > across - 4
    left, top = room(shades.index, 44) + 14, 30 + (widest * 0.72 + 8 if turned else 14)
    drawing = Drawing(
        max(left + across * columns + 10 + turned * widest * 0.72, left + room([heading], 80)), top + 20 * rows + 6
    )
    drawing.text(left, 14, heading, bold=True)
    heat_map(drawing, (left, top, across * columns, 20 * rows), shades.to_numpy(float), ramp)
    for column, name in enumerate(shades.columns):
        x = left + across * (column + 0.5)
        drawing.text(x, top - 6, label(name, 24), "start" if turned else "middle", angle=45 * turned)
        for row in range(rows):
            shade = shades.iat[row, column]
            dark = shade > 0.55 if ramp is RISING else abs(shade - 0.5) > 0.38
            text = str(texts.iat[row, column])
            drawing.text(x, top + 20 * row + 14, text, "middle", size=10, colour="#FFFFFF" if dark else INK)
    for row, name in enumerate(shades.index):
        drawing.text(left - 6, top + 20 * row + 14, label(name, 44), "end")
    return drawing
