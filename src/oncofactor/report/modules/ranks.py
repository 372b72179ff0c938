"""The report of `modules rank`."""

from __future__ import annotations

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from oncofactor.modules.rank import ModuleRanks
from oncofactor.report.figures import GREY, MARKERS, PALETTE, colours, label, new_figure, styled
from oncofactor.report.page import Page

_MOST_BLOCKS = 12


def module_ranks_report(result: ModuleRanks) -> Page:
    """The report of `rank_modules`."""
    page = Page("How many modules?", result.describe())
    page.facts({"Recommended k": result.k, "Near ties": ", ".join(map(str, result.near_ties)) or "none"})
    page.figure(
        "ranks",
        lambda: ranks_figure(result),
        "The dashed line is the recommended k. Bars are one standard error of the difference from the least error.",
    )
    page.text(
        "Held-out error says how many modules predict unseen cells, and decides the recommendation. The cophenetic "
        "coefficient and stability say how well restarts agree; they tend to be high at any small k, so use them to "
        "choose among near ties."
    )
    return page.table(result.ranks, rows=50)


@styled
def ranks_figure(result: ModuleRanks) -> Figure:
    """Held-out error, overall and by block, and the agreement of restarts, against k."""
    table = result.ranks
    figure, (overall, by_block, agreement) = new_figure(11, 3.9, 1, 3)
    overall.errorbar(table["k"], table["held_out_error"], table["standard_error"], marker="o", capsize=2)
    overall.set(title="Held-out cells", ylabel="Error, where each feature's mean has 1")
    blocks = list(result.blocks.groupby("block", sort=False))[:_MOST_BLOCKS]
    for number, ((name, own), colour) in enumerate(zip(blocks, colours(len(blocks)), strict=True)):
        by_block.plot(own["k"], own["r2"], color=colour, marker=MARKERS[number % len(MARKERS)], label=label(name, 18))
    by_block.set(title="Held-out cells of each block", ylabel="Variance explained")
    for name, colour, marker in zip(("cophenetic", "stability"), PALETTE, MARKERS, strict=False):
        agreement.plot(table["k"], table[name], color=colour, marker=marker, label=name.capitalize())
    agreement.set(title="Agreement of restarts" + " (needs two)" * bool(table["stability"].isna().all()))
    for axes in (overall, by_block, agreement):
        axes.axvline(result.k, color=GREY, linestyle="--", zorder=0)
        axes.set_xlabel("Modules, k")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in (by_block, agreement):
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.2), ncols=2, fontsize=8)
    return figure
