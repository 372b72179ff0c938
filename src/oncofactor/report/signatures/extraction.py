"""The report on extracted signatures."""

from functools import partial
from math import isnan
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from oncofactor.report.figures import GREY, PALETTE, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.comparison import add_decomposition, add_decomposition_parts
from oncofactor.report.signatures.fitting import add_samples, add_signature_parts
from oncofactor.report.signatures.fitting_terms import fitting_terms
from oncofactor.report.signatures.spectra import spectra_figure
from oncofactor.signatures.fitting.extract import Extraction
from oncofactor.signatures.fitting.inputs import unit_of
from oncofactor.signatures.fitting.ranks import MIN_STABILITY, MIN_WEAKEST

_ABOVE: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2}


def extraction_report(extraction: Extraction) -> Page:
    """The extracted signatures, why that many, what they are made of, and each sample's exposures.

    Parameters
    ----------
    extraction : Extraction
        From `extract_signatures`.

    Returns
    -------
    Page
    """
    headline, comparison = extraction.headline(), extraction.comparison
    page = Page("Signature extraction", extraction.describe(), fitting_terms(unit_of(extraction.signatures.columns)))
    page.facts(
        {
            "Signatures": extraction.k,
            "Stability": "unavailable" if headline["stability"] is None else headline["stability"],
            "Samples": headline["n_samples"],
            "Hypermutators damped": extraction.n_damped,
            "Median cosine": headline["median_cosine"],
        }
    )
    summary, activities = extraction.tables()["stability"], extraction.assignment.activities()
    notes = {
        name: f"in {n:,} of {headline['n_samples']:,} samples" + ("" if isnan(value) else f", stability {value:.2f}")
        for name, n, value in summary[["n_samples", "stability"]].itertuples()
    }
    page.section("Signatures").figure(
        "signatures",
        partial(spectra_figure, extraction.signatures, spread=extraction.spread, notes=notes),
        "Error bars span the 5th to the 95th percentile of the resampled restarts.",
    )
    page.text(
        f"Trust a signature whose stability is above {MIN_STABILITY} and that many samples carry. One that few carry "
        "may be an artefact of those samples, and processes that always act together come out as one signature."
    )
    page.table(summary, name="stability")
    views = page.views("signature", summary.index, columns=["signature"]).facts(
        summary, "signature", show=list(summary)
    )
    if comparison is not None:
        add_decomposition(page, comparison)
        add_decomposition_parts(views, comparison)
    add_signature_parts(views, extraction.signatures, activities)
    page.section("Number of signatures", f"The choice is {extraction.rule}.")
    if len(extraction.ranks) > 1:
        caption = "Left: agreement between restarts; dotted lines are the thresholds. Right: fit, less a price for k."
        page.figure("ranks", partial(_ranks_figure, extraction), f"{caption} The grey band is the k chosen.")
    page.table(extraction.ranks, name="ranks")
    add_samples(page, extraction.assignment, activities)
    return page


@styled
def _ranks_figure(extraction: Extraction) -> Figure:
    figure, (left, right) = new_figure(8, 3, 1, 2)
    ranks = extraction.ranks
    for column, name, threshold, colour, marker in (
        ("stability", "Mean", MIN_STABILITY, PALETTE[0], "o"),
        ("min_stability", "Weakest signature", MIN_WEAKEST, PALETTE[1], "s"),
    ):
        left.plot(ranks.index, ranks[column], marker=marker, color=colour, label=name)
        left.axhline(threshold, color=colour, linestyle=":", linewidth=1)
    left.set(ylabel="Stability (silhouette)")
    left.legend(**_ABOVE)
    excess = ranks["aic"] - ranks["aic"].min()
    right.plot(ranks.index, excess, color="black", linewidth=1)
    unclipped: dict[str, Any] = {"clip_on": False, "in_layout": False}
    for rows, name, fill in ((ranks["stable"], "Stable", "black"), (~ranks["stable"], "Unstable", "white")):
        right.plot(ranks.index[rows], excess[rows], "o", color="black", markerfacecolor=fill, label=name, **unclipped)
    right.set_yscale("symlog", linthresh=100, linscale=0.5)
    right.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    right.set(ylabel="AIC above the lowest", ylim=(0, 3 * max(excess.max(), 100)))
    right.legend(**_ABOVE)
    for axes in (left, right):
        axes.axvspan(extraction.k - 0.3, extraction.k + 0.3, color=GREY, alpha=0.25, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of signatures, k")
    return figure
