"""Reports on assigned and extracted signatures."""

from functools import partial
from math import isnan

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from oncofactor.report.figures import GREY, PALETTE, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import exposures_figure, spectra_figure
from oncofactor.signatures.fitting.assign import MIN_COSINE, UNEXPLAINED, Assignment
from oncofactor.signatures.fitting.extract import MIN_STABILITY, MIN_WEAKEST, Extraction

_MOST_SPECTRA = 4


def assignment_report(assignment: Assignment) -> Page:
    """The signatures found, each sample's exposures, and how well they fit."""
    headline = assignment.headline()
    page = Page("Signature assignment", assignment.describe())
    page.facts(
        {
            "Samples": headline["n_samples"],
            "Signatures offered": len(assignment.signatures),
            "Signatures found": headline["n_signatures"],
            "Median cosine": headline["median_cosine"],
            "Not explained": headline["n_unexplained"],
        }
    )
    if headline["n_signatures"]:
        found = assignment.prevalence().query("n_samples > 0").sort_values(["n_samples", "mutations"], ascending=False)
        page.section("Signatures found")
        page.table(found, "The median share is among the samples that have the signature.", rows=10)
        _add_exposures(page, assignment)
    return _add_fit(page, assignment)


def extraction_report(extraction: Extraction) -> Page:
    """The recommended signatures, why that many, each sample's exposures, and how well they fit."""
    headline = extraction.headline()
    page = Page("Signature extraction", extraction.describe())
    page.facts(
        {
            "Signatures": extraction.k,
            "Stability": "unavailable" if headline["stability"] is None else headline["stability"],
            "Samples": headline["n_samples"],
            "Hypermutators damped": extraction.n_damped,
            "Median cosine": headline["median_cosine"],
        }
    )
    summary = extraction.tables()["stability"]
    notes = {
        name: f"in {n:,} of {headline['n_samples']:,} samples" + ("" if isnan(value) else f", stability {value:.2f}")
        for name, n, value in summary[["n_samples", "stability"]].itertuples()
    }
    page.section("Signatures").figure(
        "signatures",
        partial(spectra_figure, extraction.signatures, spread=extraction.spread, notes=notes),
        "Error bars span the 5th to the 95th percentile of the resampled restarts.",
    )
    page.table(summary, "A signature that few samples carry may be an artefact of those samples.")
    page.section("Number of signatures", f"The recommendation is {headline['rule']}.")
    if len(extraction.ranks) > 1:
        caption = "Left: agreement between restarts; dotted lines are the thresholds. Right: fit, less a price for k."
        page.figure("ranks", partial(_ranks_figure, extraction), caption)
    page.table(extraction.ranks, "A near tie is stable and fits almost as well, or fits better and is nearly stable.")
    _add_exposures(page, extraction.assignment)
    return _add_fit(page, extraction.assignment)


def _add_exposures(page: Page, assignment: Assignment) -> None:
    present = assignment.exposures > 0
    exposures = assignment.exposures.loc[present.any(axis=1), present.any()]
    page.section("Exposures")
    page.figure("exposures", partial(exposures_figure, exposures), "The share of each sample's mutations by signature.")
    page.table(
        assignment.activities().round({"probability": 2}),
        "Exposures are in mutations. The probability that a signature is active is relative to the others offered; "
        "one with an exposure of 0 is possible but was not assigned.",
    )


def _add_fit(page: Page, assignment: Assignment) -> Page:
    page.section(
        "Fit",
        f"A sample is unexplained when it is further from its fit than a cosine of {MIN_COSINE}, after allowing for "
        "the noise in its number of mutations. Dispersion is the variance beyond Poisson, over the squared mean.",
    )
    fit = assignment.fit.sort_values("cosine", kind="stable")
    fit = fit.sort_values("flag", key=lambda flags: flags.map({UNEXPLAINED: 0, "ok": 1}), kind="stable")
    fitted = fit[fit["n_mutations"] > 0]
    if len(fitted) > _MOST_SPECTRA:
        page.figure("fit", partial(_fit_figure, assignment), "Samples with few mutations fit less closely by chance.")
    if len(shown := fitted.head(_MOST_SPECTRA)):
        notes = {name: f"cosine {cosine:.3f}, {flag}" for name, cosine, flag in shown[["cosine", "flag"]].itertuples()}
        page.figure(
            "reconstructions",
            partial(spectra_figure, assignment.counts.loc[shown.index], overlay=assignment.reconstruction, notes=notes),
            "Observed counts and their fit"
            + (", for the samples that fit worst." if len(shown) < len(fitted) else "."),
        )
    return page.table(fit, "Unexplained samples come first.")


@styled
def _fit_figure(assignment: Assignment) -> Figure:
    figure, axes = new_figure(6.5, 3)
    fit = assignment.fit.dropna(subset="cosine")
    flagged, many = fit["flag"] == UNEXPLAINED, len(fit) > 1000
    for rows, name, colour, marker in (
        (~flagged, "Explained", PALETTE[0], "o"),
        (flagged, "Unexplained", PALETTE[1], "^"),
    ):
        points = fit.loc[rows, ["n_mutations", "cosine"]].to_numpy().T
        style = {"color": colour, "markersize": 2.5 if many else 4, "alpha": 0.7, "markeredgewidth": 0}
        axes.plot(*points, marker, label=f"{name} ({rows.sum():,})", rasterized=many, **style)
    axes.set(xscale="log", xlabel="Mutations", ylabel="Cosine to the fit")
    axes.set_xlim(fit["n_mutations"].min() / 3.2, fit["n_mutations"].max() * 3.2)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right upper")
    return figure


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
    left.legend(loc="lower left")
    excess = ranks["aic"] - ranks["aic"].min()
    right.plot(ranks.index, excess, color="black", linewidth=1)
    for rows, name, fill in ((ranks["stable"], "Stable", "black"), (~ranks["stable"], "Unstable", "white")):
        right.plot(ranks.index[rows], excess[rows], "o", color="black", markerfacecolor=fill, label=name, clip_on=False)
    right.set_yscale("symlog", linthresh=100, linscale=0.5)
    right.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    right.set(ylabel="AIC above the lowest", ylim=(0, 3 * max(excess.max(), 100)))
    right.legend(loc="upper right")
    for axes in (left, right):
        axes.axvspan(extraction.k - 0.3, extraction.k + 0.3, color=GREY, alpha=0.25, linewidth=0)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_xlabel("Number of signatures, k")
    return figure
