"""The report of counted variants."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from oncofactor.errors import counted
from oncofactor.report.figures import MARKERS, PALETTE, labels, new_figure, styled
from oncofactor.report.page import Page
from oncofactor.report.signatures.spectra import spectra_figure, spectrum_bars
from oncofactor.report.terms import Term
from oncofactor.signatures.structure.rows import FATES
from oncofactor.signatures.variants.alleles import REASONS
from oncofactor.signatures.variants.counting import NOUNS, VariantCounts

_MOST_PANELS = 6
_MOST_NAMES = 60
_MOST_REASONS = 4
_HIGH_SCARS = 42  # Telli et al. 2016
_NOUNS = NOUNS | {"CN48": "segments", "SV32": "rearrangements"}
_REASONS = {f"dropped_{reason.name.lower()}": text for reason, text in [*FATES.items(), *REASONS.items()]}
_TERMS = {
    "substitutions": Term("Substitutions", "Changes of one base. Both bases of a doublet are counted here too."),
    "doublets": Term("Doublets", "Substitutions of two neighbouring bases."),
    "indels": Term("Indels", "Insertions and deletions of up to 1,000 bases."),
    "segments": Term("Segments", "Stretches of the genome with one copy number."),
    "rearrangements": Term("Rearrangements", "Large deletions, duplications, inversions and translocations."),
    "loh": Term("LOH", "Long stretches that have lost one parent's copy."),
    "tai": Term("TAI", "Stretches with unequal copies from the two parents that reach the end of a chromosome."),
    "lst": Term("LST", "Changes of copy number between two long stretches."),
    "short_segments": Term("Short segments", "Stretches of 1 to 10 Mb. Very many are noise, and inflate the scores."),
    "score": Term("Scar score", "LOH + TAI + LST. It is high where repair by homologous recombination has failed."),
    "file": Term("File", "The file that the records came from."),
    "read": Term("Read", "The records of the file that concern this sample."),
    "counted": Term("Counted", "The records that are in the counts."),
    "records": Term("Records", "How many records."),
    "filter": Term("Filter", "The caller's name for the test that they failed."),
    **{
        column: Term(column.removeprefix("dropped_").replace("_", " ").capitalize(), f"Records dropped: {text}.")
        for column, text in _REASONS.items()
    },
}


def count_report(counts: VariantCounts) -> Page:
    """Mutations in each sample, their spectra, and what became of the records.

    Parameters
    ----------
    counts : VariantCounts
        From `count_variants`.

    Returns
    -------
    Page
    """
    large = {"CN48": counts.cn48, "SV32": counts.sv32}
    catalogues = counts.catalogues() | {kind: table for kind, table in large.items() if table is not None}
    totals = pd.DataFrame({_NOUNS[kind]: table.sum(axis=1) for kind, table in catalogues.items()}, dtype="Int64")
    drawn = {kind: catalogue for kind, catalogue in catalogues.items() if catalogue.any(axis=None)}
    found = " ".join(line for line in counts.describe().splitlines() if not line.startswith("Dropped"))
    page = Page(
        "Mutation counts" if drawn.keys() & NOUNS.keys() else "Counts of large changes to the genome",
        f"{found} The counts are only as good as the calls that were given.",
        _TERMS,
    )
    page.facts({"Samples": len(totals), **{str(noun).capitalize(): int(n) for noun, n in totals.sum().items()}})
    if counts.id83 is None:
        page.text("The indels were not counted, since only a genome can classify them.", warning=True)
    if len(totals) > 1 and totals.sum().any():
        burden = partial(_burden_figure, totals.fillna(0).astype(int))
        page.figure("burden", burden, "The counts of each sample. Zeros are not drawn.")
    for kind, catalogue in drawn.items():
        _add_spectra(page.section(f"{_NOUNS[kind].capitalize()} ({kind})"), kind, catalogue)
    page.section("Samples", "Follow a name to that sample's spectra.")
    page.table(totals := totals.rename_axis("sample"), name="totals", rows=10)
    if counts.scars is not None:
        page.section("Scars", "A high score suggests failed homologous recombination, now or earlier in the tumour.")
        if len(scores := counts.scars["score"].dropna()) > 1:
            caption = f"The dashed line, at {_HIGH_SCARS}, is the usual cut in breast and ovarian cancer."
            page.figure("scars", partial(_scars_figure, scores), caption)
        page.table(counts.scars, name="scars", rows=10, order="-score")
    shown = _add_records(page.section("Records", "Every record that was read was either counted or dropped."), counts)
    views = page.views("sample", totals.index, columns=["sample"]).facts(totals, "sample", show=list(totals.columns))
    if counts.scars is not None:
        views.facts(counts.scars, "sample", show=list(counts.scars.columns))
    for kind, catalogue in drawn.items():
        views.bars(kind.lower(), caption=f"{_NOUNS[kind].capitalize()} by {kind} channel.", **spectrum_bars(catalogue))
    views.table(counts.records, "sample", "What became of its records.", name="records", show=shown)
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
    axes.set(yscale="log", ylim=(0.7, 10**top), ylabel="Count", xlim=(-1, len(totals)))
    axes.set_yticks([10**power for power in range(top + 1)], [f"{10**power:,}" for power in range(top + 1)])
    axes.minorticks_off()
    if named:
        axes.set_xticks(range(len(totals)), labels(totals.index, 24), rotation=90, fontsize=7)
    else:
        axes.set_xlabel(f"Samples, by number of {totals.columns[0]}")
    figure.legend(loc="outside upper right", ncols=3, markerscale=1 if named else 2.5)
    return figure


@styled
def _scars_figure(scores: pd.Series) -> Figure:
    figure, axes = new_figure(7, 2.6)
    axes.hist(scores.to_numpy(float), np.arange(0, scores.max() + 7, 6).tolist(), color=PALETTE[0], rwidth=0.92)
    axes.axvline(_HIGH_SCARS, color="black", linestyle="--", linewidth=0.8)
    axes.set(xlabel="Scar score", ylabel="Samples")
    axes.locator_params("y", integer=True)
    return figure


def _add_spectra(page: Page, kind: str, catalogue: pd.DataFrame) -> None:
    totals, noun = catalogue.sum(axis=1), _NOUNS[kind]
    shown = catalogue[totals > 0]
    caption = f"{kind} spectrum of each sample that has {noun}."
    if len(shown) > _MOST_PANELS:
        pooled = catalogue.sum().to_frame(f"All {len(catalogue):,} samples together").T
        shown = pd.concat([pooled, catalogue.loc[totals.nlargest(_MOST_PANELS - 1).index]])
        caption = f"{kind} spectrum of the whole cohort, and of the {_MOST_PANELS - 1} samples with most {noun}."
    notes = {name: counted(n, noun.removesuffix("s")) for name, n in shown.sum(axis=1).items()}
    label = "Mutations" if kind in NOUNS else noun.capitalize()
    page.figure(kind.lower(), partial(spectra_figure, shown, notes=notes, ylabel=label), caption)


def _add_records(page: Page, counts: VariantCounts) -> list[str]:
    """Returns the columns of the records that are shown."""
    dropped = counts.records.filter(regex="^dropped_").sum().sort_values(ascending=False, kind="stable")
    if len(dropped := dropped[dropped > 0]):
        reasons = pd.DataFrame({"reason": dropped.index.map(_REASONS), "records": dropped.to_numpy()})
        page.table(reasons, "Dropped records, by reason.", name="dropped")
    if counts.filters:
        filters = pd.DataFrame(counts.filters.items(), columns=["filter", "records"])
        page.table(filters, "Failed filters.", name="filters", rows=10)
    shown = ["file", "sample", "read", "counted", *dropped.index[:_MOST_REASONS]]
    page.table(
        counts.records, "By file and sample; the download has every reason.", name="records", show=shown, rows=10
    )
    return shown
