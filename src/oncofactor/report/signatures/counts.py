"""The report of counted variants."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.report.figures import MARKERS, PALETTE, labels, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import spectra_figure
from oncofactor.signatures.variants.alleles import REASONS
from oncofactor.signatures.variants.counting import NOUNS, VariantCounts, in_words

_MOST_PANELS = 6
_MOST_NAMES = 60


def count_report(counts: VariantCounts) -> Page:
    """Mutations in each sample, their spectra, and what became of the records."""
    totals = counts.totals().rename(columns=NOUNS)
    page = Page("Mutation counts", counts.describe().partition("\n")[0])
    page.facts({"Samples": len(totals), **{str(noun).capitalize(): n for noun, n in totals.sum().items()}})
    if counts.id83 is None:
        page.text("The indels were not counted, since only a genome can classify them.", warning=True)
    page.section("Samples", "Both bases of a doublet are also counted as substitutions.")
    if len(totals) > 1 and totals.any(axis=None):
        page.figure("burden", partial(_burden_figure, totals), "Mutations in each sample. Zeros are not drawn.")
    page.table(totals, rows=10)
    for kind, catalogue in counts.catalogues().items():
        if catalogue.any(axis=None):
            _add_spectra(page.section(f"{NOUNS[kind].capitalize()} ({kind})"), kind, catalogue)
    _add_records(page.section("Records", "Every record that was read was either counted or dropped."), counts)
    return page


@styled
def _burden_figure(totals: pd.DataFrame) -> Figure:
    totals = totals.iloc[np.argsort(-totals.iloc[:, 0].to_numpy(), kind="stable")]
    named = len(totals) <= _MOST_NAMES
    figure, axes = new_figure(10, 4 if named else 3)
    style = {"linestyle": "", "markersize": 5 if named else 2, "rasterized": len(totals) > 1000}
    for (noun, column), colour, marker in zip(totals.items(), PALETTE, MARKERS, strict=False):
        axes.plot(column.where(column > 0).to_numpy(), color=colour, marker=marker, label=noun, **style)
    top = int(np.log10(totals.max(axis=None))) + 1
    axes.set(yscale="log", ylim=(0.7, 10**top), ylabel="Mutations", xlim=(-1, len(totals)))
    axes.set_yticks([10**power for power in range(top + 1)], [f"{10**power:,}" for power in range(top + 1)])
    axes.minorticks_off()
    if named:
        axes.set_xticks(range(len(totals)), labels(totals.index, 24), rotation=90, fontsize=7)
    else:
        axes.set_xlabel("Samples, by number of substitutions")
    figure.legend(loc="outside upper right", ncols=3, markerscale=1 if named else 2.5)
    return figure


def _add_spectra(page: Page, kind: str, catalogue: pd.DataFrame) -> None:
    totals = catalogue.sum(axis=1)
    shown = catalogue[totals > 0]
    caption = f"{kind} spectrum of each sample that has {NOUNS[kind]}."
    if len(shown) > _MOST_PANELS:
        pooled = catalogue.sum().to_frame(f"All {len(catalogue):,} samples together").T
        shown = pd.concat([pooled, catalogue.loc[totals.nlargest(_MOST_PANELS - 1).index]])
        caption = f"{kind} spectrum of the whole cohort, and of the {_MOST_PANELS - 1} samples with most {NOUNS[kind]}."
    notes = {name: in_words(total, kind) for name, total in shown.sum(axis=1).items()}
    page.figure(kind.lower(), partial(spectra_figure, shown, notes=notes, ylabel="Mutations"), caption)


def _add_records(page: Page, counts: VariantCounts) -> None:
    if dropped := counts.dropped():
        reasons = {"reason": [REASONS[reason] for reason in dropped], "records": list(dropped.values())}
        page.table(pd.DataFrame(reasons), "Dropped records, by reason.")
    if counts.filters:
        page.table(pd.DataFrame(counts.filters.items(), columns=["FILTER", "records"]), "Failed filters.", rows=10)
    records = counts.records.drop(columns="filters")
    records = records.loc[:, records.any() | ~records.columns.str.startswith("dropped")]
    page.table(records.rename(columns=lambda name: name.replace("_", " ")), "By file and sample.", rows=10)
