"""The reports of `biomarkers knockout`."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from oncofactor.biomarkers.knockouts.competition import CompetitionResult
from oncofactor.biomarkers.knockouts.dependency import DEPENDENT, ESSENTIAL, DependencyResult
from oncofactor.report.figures import GREY, MARKERS, PALETTE, colours, label, labels, new_figure, styled
from oncofactor.report.page import Page

MOST_PANELS = 12
MOST_GUIDES = 8
MOST_EFFECTS = 40
MOST_GENES = 20


def competition_report(result: CompetitionResult) -> Page:
    """Time courses, effects with their intervals, and the table."""
    page = Page("Competition assay", result.describe().partition("\n")[0])
    caption = (
        "The share of cells that carry each guide, relative to its first day and to the control. Lines are means and "
        f"points are cultures. At most {MOST_PANELS} cell lines and the {MOST_GUIDES} strongest guides are drawn."
    )
    page.section("Time course").figure("time_course", partial(competition_figure, result), caption)
    caption = "The slope of each guide's log odds, less the control's, with its 95% interval. Below 0, the cells lose."
    page.section("Fitness effects").figure("effects", partial(_effects, result.table), caption)
    shown = result.table.drop(columns=["gene", "error_from", "n_days"])
    return page.table(shown, "relative_final is the share on the last day, relative as in the time course.")


@styled
def competition_figure(result: CompetitionResult, gene: str | None = None) -> Figure:
    """Each cell line's time course, for the strongest guides or for those of one `gene`."""
    table = result.table if gene is None else result.table[result.table["gene"] == gene]
    guides = sorted(table["effect"].abs().groupby(table["guide"]).max().fillna(0).nlargest(MOST_GUIDES).index)
    lines = table["cell_line"].unique()[:MOST_PANELS]
    columns = min(len(lines), 3)
    rows = -(-len(lines) // columns)
    figure, grid = new_figure(3.0 * columns + 1.6, 2.7 * rows, rows, columns, squeeze=False, sharey=True)
    handles = {}
    for axes, line in zip(grid.flat, lines, strict=False):
        course = result.time_course[result.time_course["cell_line"] == line]
        handles["Control"] = _course(axes, course[course["control"]], GREY, "o")
        for guide, colour, marker in zip(guides, colours(len(guides)), MARKERS[1:] + MARKERS, strict=False):
            handles[guide] = _course(axes, course[course["guide"] == guide], colour, marker)
        axes.set(title=label(line), xlabel="Day")
    for axes in grid.flat[len(lines) :]:
        axes.remove()
    for axes in grid[:, 0]:
        axes.set(ylabel="Relative share of cells", ylim=(0, None))
    figure.legend(handles.values(), labels(handles), loc="outside right upper")
    return figure


def _course(axes: Axes, course: pd.DataFrame, colour: str, marker: str) -> Line2D:
    means = course.groupby("day")["relative"].mean().dropna()
    axes.plot(course["day"], course["relative"], marker, color=colour, markersize=3, alpha=0.45, markeredgewidth=0)
    return axes.plot(means.index, means, marker=marker, color=colour, markersize=4.5)[0]


@styled
def _effects(table: pd.DataFrame) -> Figure:
    shown = table.loc[table["effect"].abs().fillna(0).nlargest(MOST_EFFECTS).index].sort_index()
    figure, axes = new_figure(5.6, 1.0 + 0.24 * len(shown))
    rows = np.arange(len(shown))
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, shown["effect_low"], shown["effect_high"], color=PALETTE[0])
    axes.plot(shown["effect"], rows, "s", markersize=4)
    axes.set_yticks(rows, [f"{label(row.cell_line, 20)}: {label(row.guide, 24)}" for row in shown.itertuples()])
    axes.set(xlabel="Fitness effect (log odds a day)", ylim=(len(shown) - 0.4, -0.6))
    return figure


def dependency_report(result: DependencyResult) -> Page:
    """The leading genes' effects in every cell line, and the tables."""
    page = Page("Gene dependencies", result.describe().partition("\n")[0])
    page.facts(result.table["call"].value_counts().to_dict())
    page.text(
        "A gene effect of 0 is no effect and -1 is a typical essential gene; a line depends on a gene below -0.5. A "
        "common-essential gene is needed by nearly every line, so the death of one cancer type's lines says nothing "
        "particular about that type."
    )
    if len(result.table):
        caption = "Each grey point is a cell line, and orange points are the lines of the lineage named."
        caption = caption if result.effects.shape[1] else "The mean over all cell lines."
        page.section("Gene effects").figure("gene_effects", partial(dependency_figure, result), caption)
    shown = result.table.drop(columns=["selective_for", "n_lines", "lineage_share_dependent", "p"])
    caption = "lineage is the one asked for, or else the one that depends most on the gene."
    page.section("All genes").table(shown.dropna(axis=1, how="all"), caption)
    if len(result.selective):
        page.section("Selective dependencies").table(result.selective, "Every lineage that a gene is selective for.")
    return page


@styled
def dependency_figure(result: DependencyResult, genes: list[str] | None = None) -> Figure:
    """The effect of `genes` (default: the leading ones) in each cell line, with the tested lineage picked out."""
    table = result.table if genes is None else result.table[result.table["gene"].isin(genes)]
    table = table.head(MOST_GENES)
    figure, axes = new_figure(8.6, 1.1 + 0.34 * len(table))
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, result.effects.shape[1])
    notes = []
    for position, row in enumerate(table.itertuples()):
        effects, height = result.effects.loc[row.gene].to_numpy(), position + jitter
        axes.plot(effects, height, ".", color=GREY, markersize=2.5, markeredgewidth=0, alpha=0.6, rasterized=True)
        named = row.lineage in result.lineages.index and (row.call == "selective" or len(result.lineages) == 1)
        if named:
            inside = result.lineages.loc[row.lineage].to_numpy()
            axes.plot(effects[inside], height[inside], "o", color=PALETTE[1], markersize=3, markeredgewidth=0)
        notes.append(f"{row.call}: {label(row.lineage, 42)}" if named else row.call)
    axes.plot(table["mean_effect"], range(len(table)), "|", color="black", markersize=15, label="Mean of all lines")
    for value, style in ((0.0, "-"), (DEPENDENT, ":"), (ESSENTIAL, "--")):
        axes.axvline(value, color=GREY, linewidth=0.8, linestyle=style, zorder=0)
    axes.set_yticks(range(len(table)), labels(table["gene"]))
    axes.set(xlabel="Gene effect (bar: mean; dotted: dependent; dashed: typical essential gene)")
    axes.set_ylim(len(table) - 0.4, -0.6)
    right = axes.secondary_yaxis("right")
    right.set_yticks(range(len(table)), notes, fontsize=8)
    right.tick_params(length=0)
    return figure
