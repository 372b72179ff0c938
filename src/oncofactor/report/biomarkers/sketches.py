"""Small plots of one gene or module in one data set, quick enough to draw for every candidate."""

import numpy as np
import pandas as pd

from oncofactor.biomarkers.knockouts.competition import CompetitionResult
from oncofactor.biomarkers.knockouts.dependency import DEPENDENT, DependencyResult
from oncofactor.biomarkers.patients.survival import SurvivalResult
from oncofactor.report.drawing import Drawing, Plot
from oncofactor.report.figures import GREY, PALETTE, colours, label

MOST_POINTS = 1000
MOST_STEPS = 200
MOST_GUIDES = 6

_SIZE = (350, 290)
_BOX = (62, 46, 270, 200)


def _start(title: str, *axes: tuple[float, float], x: str, y: str) -> tuple[Drawing, Plot]:
    drawing = Drawing(*_SIZE)
    drawing.text(8, 15, label(title, 44), bold=True)
    return drawing, Plot(drawing, _BOX, axes[0], axes[1], x, y)


def _key(drawing: Drawing, entries: dict[str, str]) -> None:
    """Words in their colours, side by side under the title."""
    x = 8.0
    for text, colour in entries.items():
        drawing.text(x, 33, text, size=10, colour=colour)
        x += 6.2 * len(text) + 14


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = np.nanmin(values), np.nanmax(values)
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def survival_sketch(result: SurvivalResult, name: str, title: str) -> Drawing:
    """The Kaplan-Meier curves of the patients who are low and high in a gene or a score."""
    end = result.outcomes["time"].max()
    drawing, plot = _start(title, (0, end), (0, 1), x=f"Time ({label(result.time_label, 30)})", y="Share with no event")
    key = {}
    for (group, curve), colour in zip(result.curves(name).items(), PALETTE, strict=False):
        steps = curve[(curve["events"] > 0) | (curve.index == curve.index[-1])]
        steps = steps.iloc[:: -(len(steps) // MOST_STEPS + 1)].iloc[::-1]
        times, shares = np.append(0, steps["time"].repeat(2)), np.append(1, steps["survival"]).repeat(2)[:-1]
        drawing.line(plot.x(times), plot.y(shares), colour, 1.6, (5, 2) if group == "high" else ())
        key[f"{group.title()}: {curve['at_risk'].iloc[0]:,} patients"] = colour
    _key(drawing, key)
    return drawing


def scatter_sketch(x: pd.Series, y: pd.Series, title: str, x_label: str, y_label: str) -> Drawing:
    """A point for each patient, or for an even sample of many."""
    across, down = (values.to_numpy(dtype=float)[:: len(values) // MOST_POINTS + 1] for values in (x, y))
    drawing, plot = _start(title, _span(across), _span(down), x=label(x_label, 40), y=label(y_label, 30))
    drawing.dots(plot.x(across), plot.y(down), PALETTE[0], 2.8 if len(across) < 200 else 1.8, 0.6)
    return drawing


def dependency_sketch(result: DependencyResult, gene: str, lineage: str | None, title: str) -> Drawing:
    """The cell lines in order of their gene effect, with those of `lineage` picked out."""
    effects = result.effects.loc[gene].dropna().sort_values(kind="stable")
    values, places = effects.to_numpy(), np.arange(1, len(effects) + 1)
    limits = _span(np.append(values, [-1, 0]))
    drawing, plot = _start(title, (0, len(values)), limits, x="Cell lines, most dependent first", y="Gene effect")
    drawing.line(plot.x([0, len(values)]), plot.y([DEPENDENT] * 2), GREY, 0.8, (3, 3))
    shown = np.unique(np.linspace(0, len(values) - 1, MOST_STEPS).round().astype(int))
    drawing.line(plot.x(places[shown]), plot.y(values[shown]), GREY, 2.5)
    key = {"All lines": "#666666"}
    if lineage in result.lineages.index:
        inside = result.lineages.loc[lineage, effects.index].to_numpy(dtype=bool)
        drawing.dots(plot.x(places[inside]), plot.y(values[inside]), PALETTE[1], 3, 0.8)
        key[label(lineage, 40)] = PALETTE[1]
    _key(drawing, key)
    return drawing


def competition_sketch(result: CompetitionResult, guides: list[str], title: str) -> Drawing:
    """The mean time course of some guides in each cell line."""
    guides, course = guides[:MOST_GUIDES], result.time_course
    means = course[course["guide"].isin(guides)].groupby(["guide", "cell_line", "day"])["relative"].mean().dropna()
    limits = (course["day"].min(), course["day"].max()), (0, np.max(means.to_numpy(), initial=1) * 1.05)
    drawing, plot = _start(title, *limits, x="Day", y="Relative share of cells")
    drawing.line(plot.x(limits[0]), plot.y([1, 1]), GREY, 0.8, (3, 3))
    colour_of = dict(zip(guides, colours(len(guides)), strict=True))
    for (guide, _), line in means.groupby(["guide", "cell_line"]):
        drawing.line(plot.x(line.index.get_level_values("day")), plot.y(line), colour_of[guide], 1.6)
    _key(drawing, {label(guide, 52 // len(guides) - 2): colour for guide, colour in colour_of.items()})
    return drawing
