"""The report on signatures beside a reference."""

from functools import partial

import numpy as np
from matplotlib.figure import Figure

from oncofactor.report.figures import heat_map, label, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import spectra_figure
from oncofactor.signatures.fitting.compare import GOOD_MATCH, Comparison

_MOST_COLUMNS = 24
_MOST_SPECTRA = 20


def comparison_report(comparison: Comparison) -> Page:
    """The best matches, a heat map of cosines, and each signature under its nearest reference."""
    page = Page("Signature comparison", comparison.describe())
    page.section(
        "Best matches",
        f"A cosine of {GOOD_MATCH} or more is usually read as a match, but flat signatures resemble each other, so "
        "look at the runner-up. A much closer mixture suggests two processes that act together in these samples.",
    )
    page.table(comparison.matches)
    page.section("Cosines").figure(
        "cosines",
        partial(_cosines_figure, comparison),
        "The reference signatures that come closest; a box marks each best match. cosines.tsv has all of them.",
    )
    shown = comparison.matches.head(_MOST_SPECTRA)
    nearest = comparison.reference.loc[shown["best_match"]].set_axis(shown.index)
    notes = {row.Index: f"{label(row.best_match)}, cosine {row.cosine:.2f}" for row in shown.itertuples()}
    return page.section("Spectra").figure(
        "matches",
        partial(
            spectra_figure,
            comparison.signatures.head(len(shown)),
            overlay=nearest,
            overlay_label="Best match",
            notes=notes,
        ),
        f"{'Each signature' if len(shown) == len(comparison.matches) else f'The first {len(shown)} signatures'} "
        "as bars, with the best match as dots.",
    )


@styled
def _cosines_figure(comparison: Comparison) -> Figure:
    values = comparison.cosines.to_numpy()
    best = values.argmax(axis=1)
    closeness = values.max(axis=0) + np.isin(np.arange(values.shape[1]), best)
    columns = np.sort(np.argsort(-closeness, kind="stable")[: max(_MOST_COLUMNS, len(set(best)))])
    table = comparison.cosines.iloc[:, columns]
    figure, axes = new_figure(min(2.6 + 0.33 * len(columns), 14), min(1.6 + 0.28 * len(table), 14))
    heat_map(
        axes, table, legend="Cosine", numbers=".2f" if table.size <= 300 else None, most_labels=110, vmin=0, vmax=1
    )
    left, top = np.searchsorted(columns, best) - 0.5, np.arange(len(best)) - 0.5
    outline = np.array([[0, 1, 1, 0, 0, np.nan], [0, 0, 1, 1, 0, np.nan]])
    axes.plot(
        np.add.outer(left, outline[0]).ravel(), np.add.outer(top, outline[1]).ravel(), color="black", clip_on=False
    )
    return figure
