"""Join mutation counts to the classes of their samples."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.signatures.channels import holds_counts
from oncofactor.signatures.supervised.joining import SeveralCatalogues, join_catalogues
from oncofactor.tables.categories import to_categories
from oncofactor.tables.columns import find_column, require_column, source_of
from oncofactor.tables.sample_ids import match_samples

log = logger(__name__)

NO_CALL = "no-call"
SOURCE_COLUMN = "source_sample"
MOST_CLASSES = 500


@dataclass(frozen=True)
class LabelledCounts:
    """Samples with their classes.

    Attributes
    ----------
    counts : DataFrame
        Samples by channels: counts, or frequencies if `are_counts` is false.
    labels : DataFrame
        For the same samples, the ``class``, the ``group`` within it (the class itself where none was given) and the
        ``source``: the real sample that a row was resampled from, or the row's own name.
    classes : tuple of str
        Every class, sorted. A subset keeps them all.
    are_counts : bool
        Whether the rows' totals are numbers of mutations.
    left_out : int
        How many samples had no label or no mutations, or were missing from a catalogue.
    """

    counts: pd.DataFrame
    labels: pd.DataFrame
    classes: tuple[str, ...]
    are_counts: bool
    left_out: int = 0

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def codes(self) -> NDArray[np.intp]:
        """(samples,) the position of each sample's class in `classes`."""
        return pd.Index(self.classes).get_indexer(pd.Index(self.labels["class"]))

    @property
    def targets(self) -> NDArray[np.float64]:
        """(samples, classes), one-hot."""
        return np.eye(len(self.classes))[self.codes]

    def take(self, chosen: NDArray[np.bool_]) -> LabelledCounts:
        """The samples where `chosen` is true."""
        return replace(self, counts=self.counts[chosen], labels=self.labels[chosen])

    def sources(self) -> LabelledCounts:
        """One row for each real sample: the mean of the rows that came from it."""
        if self.labels["source"].is_unique:
            return self
        source = self.labels.groupby(list(self.labels), sort=False).ngroup().to_numpy()
        labels = self.labels[~self.labels.duplicated()]
        return replace(self, counts=self.counts.groupby(source).mean().set_axis(labels.index), labels=labels)


def label_counts(
    counts: SeveralCatalogues,
    labels: pd.DataFrame | pd.Series,
    *,
    label_column: str | None = None,
    group_column: str | None = None,
    source_column: str | None = None,
) -> LabelledCounts:
    """Join counts to labels by sample name, leaving out samples with no label or no mutations.

    Parameters
    ----------
    counts : DataFrame, or a list or dict of them
        Samples by channels, as counts or frequencies. Several catalogues are joined by sample.
    labels : DataFrame or Series
        Indexed by sample, or with the samples in the first column. A Series is the classes.
    label_column : str, optional
        The column of classes. By default ``class``, or the only column.
    group_column : str, optional
        A subclass, such as the knocked-out gene.
    source_column : str, optional
        For rows that are already resamples, the real sample behind each. Rows that share one never cross a split. By
        default ``source_sample``, if the table has it.

    Returns
    -------
    LabelledCounts
    """
    if not isinstance(labels, pd.DataFrame | pd.Series):
        raise InputError("The labels must be a DataFrame or a Series that is indexed by sample.")
    counts, lacking = join_catalogues(counts)
    counts_name, labels_name = source_of(counts, "the table of counts"), source_of(labels, "the table of labels")
    counts = counts.set_axis(counts.index.map(str).rename("sample"))
    if labels.index.name != "sample" and labels.index.name in counts.index:
        raise InputError(f"{labels_name} starts with the sample {labels.index.name!r}. Add a header: sample, class.")
    table = _choose_columns(as_table(labels, counts.index), label_column, group_column, source_column)
    rows = match_samples(counts.index, table.index)
    labelled = rows >= 0
    if not labelled.any():
        raise InputError(
            f"No samples in common: {counts_name} names {examples(counts.index, 3)}, and {labels_name} names "
            f"{examples(table.index, 3)}. The first column of the labels must hold the same names as the counts."
        )
    partial, empty = labelled & (lacking != "").to_numpy(), labelled & (counts.to_numpy().sum(axis=1) == 0)
    for names, problem, say in (
        (counts.index[~labelled], "have no label", log.info),
        (counts.index[empty], "have no mutations", log.info),
        (counts.index[partial], f"have no {' or '.join(lacking[partial].unique())} counts", log.warning),
        (table.index.delete(rows[labelled]), "have a label but no counts", log.info),
    ):
        if len(names):
            say("Left out %s samples that %s: %s.", f"{len(names):,}", problem, examples(names, 3))
    kept = labelled & ~empty & ~partial
    used, table = counts[kept], table.iloc[rows[kept]].set_axis(counts.index[kept])
    return LabelledCounts(used, table, _classes(table["class"]), holds_counts(used), len(counts) - len(used))


def as_table(labels: pd.DataFrame | pd.Series, samples: pd.Index) -> pd.DataFrame:
    """Labels as a table, indexed by its first column if that, and not its index, names the `samples`.

    A Series is the ``class`` column.
    """
    if isinstance(labels, pd.Series):
        return labels.to_frame("class")
    if labels.shape[1] < 2 or (match_samples(samples, labels.index.map(str)) >= 0).any():
        return labels
    first = labels.iloc[:, 0].map(str)
    return labels.set_index(labels.columns[0]) if (match_samples(samples, first) >= 0).any() else labels


def categories(labels: pd.DataFrame, name: str, flag: str) -> pd.Series:
    """The column that the option `flag` names, as text with NaN where it is missing, indexed by sample name."""
    column = require_column(labels, name, remedy=f"Name one of those with {option(flag)}.")
    return to_categories(labels, column).set_axis(labels.index.map(str).rename("sample"))


def _choose_columns(labels: pd.DataFrame, label: str | None, group: str | None, source: str | None) -> pd.DataFrame:
    if label is None and group is None and labels.shape[1] == 1:
        labels = labels.set_axis(["class"], axis=1)
    classes = categories(labels, label or "class", "--label-column")
    if classes.isna().all():
        raise InputError(
            f"{source_of(labels)} has nothing in {label or 'class'!r}. Name another {option('--label-column')}."
        )
    # A column that joins samples of different classes means something else, such as a parental line.
    found = None if source else find_column(labels, SOURCE_COLUMN)
    if found and classes.groupby(to_categories(labels, found).to_numpy()).nunique().max() == 1:
        source = found
        log.info("Rows with the same %s count as one real sample and never cross a split.", source)
    table = pd.DataFrame({"class": classes, "group": classes, "source": classes.index.to_series()})
    for column, name in (("group", group), ("source", source)):
        if name is not None:
            given = categories(labels, name, f"--{column}-column").to_numpy()
            table[column] = np.where(pd.isna(given), table[column].to_numpy(), given)
    table = table[classes.notna().to_numpy()].astype(str)
    table = table[~table.reset_index().duplicated().to_numpy()]
    if table.index.has_duplicates:
        twice = table.index[table.index.duplicated()].unique()
        raise InputError(
            f"{source_of(labels)} labels {examples(twice)} more than once, differently. Keep one row for each."
        )
    return table


def _classes(names: pd.Series) -> tuple[str, ...]:
    classes = sorted(names.unique())
    if len(classes) < 2:
        raise InputError(
            f"Training needs two classes or more, and the labelled samples have {examples(classes) or 'none'}. "
            f"Check {option('--label-column')}, or use `signatures extract` to find signatures without labels."
        )
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"The labels hold {len(classes):,} classes ({examples(classes, 3)}), and the limit is {MOST_CLASSES}. "
            f"Give {option('--label-column')} a column of categories."
        )
    if NO_CALL in classes:
        raise InputError(f"A class is called {NO_CALL!r}, which predictions reserve. Rename it or leave it empty.")
    return tuple(classes)
