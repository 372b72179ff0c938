"""Count the changes of many files in one pass over the genome, and account for every record."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.results import Result
from oncofactor.runtime.limits import plan
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.spellings import DBS78, ID83, SBS96
from oncofactor.signatures.variants.alleles import REASONS, Change, Outcome
from oncofactor.signatures.variants.mutation_types import (
    UNKNOWN,
    Alleles,
    Bases,
    Fetch,
    classify,
    classify_doublets,
    classify_substitutions,
)
from oncofactor.signatures.variants.records import SEX_CHROMOSOMES, Changes, contig_key, tally

log = logger(__name__)

Genome = Callable[[], Iterable[tuple[str, Fetch]]]
"""Starts a pass over the contigs. Each is asked for short stretches, from left to right, before the next."""

Regions = Mapping[str, tuple[Integers, Integers]]
"""By `contig_key`, the sorted starts of half-open intervals and the furthest end so far."""

NOUNS = {"SBS96": "substitutions", "DBS78": "doublets", "ID83": "indels"}

# A stretch bounds the memory of one step: its span in the genome, and the weight of its changes.
_STRETCH_SPAN = 1 << 24
_STRETCH_WEIGHT = 1 << 17


class VariantFile(NamedTuple):
    """The batches of one file. `renamed` gives the final names of its samples, where they differ."""

    name: str
    batches: list[Changes]
    renamed: Mapping[str, str]


@dataclass(frozen=True, repr=False, eq=False)
class VariantCounts(Result, report="count_report"):
    """Catalogues of samples by channels, and what became of each record.

    `id83` is None if there are indels but no genome to classify them. `with_indel_calls` lists the samples of files
    that hold any indel: a row of zeros for another sample may only mean that indels were not called.
    """

    sbs96: pd.DataFrame
    dbs78: pd.DataFrame
    id83: pd.DataFrame | None
    records: pd.DataFrame
    with_indel_calls: pd.Index
    filters: dict[str, int]

    def catalogues(self) -> dict[str, pd.DataFrame]:
        """Each catalogue under the name of its channels."""
        every = {"SBS96": self.sbs96, "DBS78": self.dbs78, "ID83": self.id83}
        return {kind: counts for kind, counts in every.items() if counts is not None}

    def totals(self) -> pd.DataFrame:
        """The mutations of each kind in each sample."""
        return pd.DataFrame({kind: counts.sum(axis=1) for kind, counts in self.catalogues().items()})

    def dropped(self) -> dict[Outcome, int]:
        """How many records were dropped for each reason that occurred."""
        return {reason: n for reason in REASONS if (n := int(self.records[_column(reason)].sum()))}

    def tables(self) -> dict[str, pd.DataFrame]:
        catalogues = {kind.lower(): mutation_type_table(counts) for kind, counts in self.catalogues().items()}
        return {**catalogues, "records": self.records}

    def headline(self) -> dict[str, Any]:
        return {
            "n_files": self.records["file"].nunique(),
            "n_samples": len(self.sbs96),
            "records_read": int(self.records["read"].sum()),
            "records_counted": int(self.records["counted"].sum()),
            "records_dropped": {reason.name.lower(): n for reason, n in self.dropped().items()},
            "filters": self.filters,
            "mutations": {kind: int(total) for kind, total in self.totals().sum().items()},
        }

    def describe(self) -> str:
        found = ", ".join(in_words(n, str(kind)) for kind, n in self.totals().sum().items())
        samples = f"{len(self.sbs96):,} sample{'s' * (len(self.sbs96) != 1)}"
        counted, read = self.records["counted"].sum(), self.records["read"].sum()
        lines = [f"Counted {counted:,} of {read:,} records in {samples}: {found}."]
        return "\n".join(lines + [f"Dropped {n:,}: {REASONS[reason]}." for reason, n in self.dropped().items()])


def in_words(count: int, kind: str) -> str:
    """A number of mutations, such as ``1 doublet``."""
    return f"{count:,} {NOUNS[kind].removesuffix('s' * (count == 1))}"


def count_changes(files: Sequence[VariantFile], genome: Genome | None, regions: Regions | None) -> VariantCounts:
    """Classify and count. Without a `genome`, substitutions go by their context. The batches are used up."""
    with_indels = {file.name for file in files if any(batch.has_indels for batch in file.batches)}
    pool = _Pool(files, with_context=genome is None)
    pending = pool.rows_by_contig()
    if genome is None:
        for key, rows in pending.items():
            pool.count_contig(key, rows, None, regions)
    else:
        _visit_contigs(pool, pending, genome, regions)
        if numbered := {name: pending.pop(key) for key, name in SEX_CHROMOSOMES.items() if key in pending}:
            _visit_contigs(pool, numbered, genome, regions)
            pending |= {key: numbered[name] for key, name in SEX_CHROMOSOMES.items() if name in numbered}
        if pending:
            log.warning("The genome lacks the contigs %s, whose records are dropped.", examples(pending))
    records = pool.records()
    _refuse_wrong_build(records, "the context column" if genome is None else "the genome")
    _refuse_short_contigs(records)
    sbs96, dbs78, id83 = pool.catalogues()
    if unclassified := int((pool.outcome == Outcome.NEEDS_GENOME).sum()):
        log.warning("There is no ID83 table: %s can only be classified with a genome.", in_words(unclassified, "ID83"))
    if len(empty := sbs96.index[sbs96.sum(axis=1) + id83.sum(axis=1) == 0]):
        log.warning("No mutation was counted in %s.", examples(empty))
    called = pd.Index(records.loc[records["file"].isin(with_indels), "sample"].unique())
    if with_indels and not unclassified and len(uncalled := id83.index.difference(called, sort=False)):
        log.info("The files of %s hold no indel calls, so their ID83 counts are zero.", examples(uncalled))
    filters: Counter[str] = Counter()
    for values in pool.filters.values():
        filters.update(values)
    return VariantCounts(sbs96, dbs78, None if unclassified else id83, records, called, dict(filters.most_common()))


def _column(outcome: Outcome) -> str:
    return f"dropped_{outcome.name.lower()}" if outcome else "counted"


def _visit_contigs(pool: "_Pool", pending: dict[str, Integers], genome: Genome, regions: Regions | None) -> None:
    for name, fetch in genome():
        if (key := contig_key(name)) in pending:
            pool.count_contig(key, pending.pop(key), fetch, regions)
        if not pending:
            break


def _refuse_wrong_build(records: pd.DataFrame, reference: str) -> None:
    """On another build three REF bases in four disagree; a few stray records are only dropped."""
    agree = [_column(one) for one in (Outcome.COUNTED, Outcome.DUPLICATE, Outcome.OUTSIDE_REGIONS)]
    wrong = records[_column(Outcome.REF_MISMATCH)]
    by_sample = records[["file", "sample"]].assign(wrong=wrong, checked=wrong + records[agree].sum(axis=1))
    by_file = by_sample.groupby("file", sort=False, as_index=False)[["wrong", "checked"]].sum()
    for table, fewest, share in ((by_file, 3, 0.5), (by_file, 10, 0.1), (by_sample, 10, 0.1)):
        for row in table[(table["wrong"] >= fewest) & (table["wrong"] > share * table["checked"])].to_dict("records"):
            where = row["file"] + (f", sample {row['sample']}" if "sample" in row else "")
            raise InputError(
                f"{where}: REF disagrees with {reference} in {row['wrong']:,} of {row['checked']:,} records "
                f"({row['wrong'] / row['checked']:.0%}). Give the genome build that the variants were called on "
                "(GRCh37 or GRCh38, say), and check that positions count from 1."
            )


def _refuse_short_contigs(records: pd.DataFrame) -> None:
    seen = [_column(outcome) for outcome in Outcome if outcome <= Outcome.ABSENT_CONTIG]
    by_file = records.groupby("file", sort=False)[seen].sum()
    past, total = by_file[_column(Outcome.PAST_CONTIG_END)], by_file.sum(axis=1)
    for file in by_file.index[(past >= 3) & (2 * past > total)]:
        raise InputError(
            f"{file}: {past[file]:,} of {total[file]:,} records ({past[file] / total[file]:.0%}) lie past the end of "
            "their contig, so REF cannot agree with the genome. Give the whole genome build that they were called on."
        )


def _recode(names: Iterable[Any], known: dict[Any, int]) -> NDArray[np.int32]:
    return np.array([known.setdefault(name, len(known)) for name in names], np.int32)


class _Pool:
    """The changes of all files in common codes. A source is one sample of one file."""

    def __init__(self, files: Sequence[VariantFile], with_context: bool) -> None:
        size = sum(len(batch.position) for file in files for batch in file.batches)
        plan("Counting", seconds=size * 5e-7, memory=size * 60)
        self.source, self.contig, self.position, self.allele = (np.empty(size, np.int32) for _ in range(4))
        self.is_first = np.empty(size, np.bool_)
        self.context = np.empty((size if with_context else 0, 3), np.uint8)
        self.outcome = np.full(size, Outcome.ABSENT_CONTIG, np.uint8)
        self.channel = np.zeros(size, np.uint8)
        self.doublets: list[tuple[Integers, Integers]] = []
        self.sources: dict[tuple[str, str], int] = {}
        self.contigs: dict[str, int] = {}
        self.changes: dict[Change, int] = {}
        self.dropped: list[tuple[Integers, Integers]] = []
        self.filters: dict[tuple[str, str], Counter[str]] = {}
        start = 0
        for file in files:
            while file.batches:
                start = self._add(file, file.batches.pop(0), start)
        self.samples: dict[str, int] = {}
        self.sample_of = _recode((sample for _, sample in self.sources), self.samples)
        plan("Counting", memory=len(self.samples) * 8_000)
        self.alleles = Alleles.from_changes(list(self.changes))
        # The same change may come with or without an anchor base.
        distinct = sorted({(change.ref, change.alt) for change in self.changes})
        self.identity = _recode(((c.ref, c.alt) for c in self.changes), {pair: i for i, pair in enumerate(distinct)})

    def _add(self, file: VariantFile, batch: Changes, start: int) -> int:
        rows = slice(start, start + len(batch.position))
        sources = _recode(((file.name, file.renamed.get(name, name)) for name in batch.sample.names), self.sources)
        self.source[rows] = sources[batch.sample.codes]
        self.contig[rows] = _recode(map(contig_key, batch.contig.names), self.contigs)[batch.contig.codes]
        self.allele[rows] = _recode(batch.alleles, self.changes)[batch.allele]
        self.position[rows], self.is_first[rows] = batch.position, batch.is_first
        if len(self.context):
            self.context[rows] = UNKNOWN if batch.context is None else batch.context
        self.dropped.append((sources, batch.dropped))
        for (name, value), n in batch.filters.items():
            self.filters.setdefault((file.name, file.renamed.get(name, name)), Counter())[value] += n
        return rows.stop

    def rows_by_contig(self) -> dict[str, Integers]:
        order = np.argsort(self.contig.astype(np.min_scalar_type(len(self.contigs))), kind="stable")
        ends = np.cumsum(np.bincount(self.contig, minlength=len(self.contigs)))
        return {key: rows for key, rows in zip(self.contigs, np.split(order, ends), strict=False) if len(rows)}

    def count_contig(self, key: str, rows: Integers, fetch: Fetch | None, regions: Regions | None) -> None:
        rows = rows[np.argsort(self.position[rows], kind="stable")]
        for part in self._stretches(rows):
            allele = self.allele[part]
            if fetch:
                self.outcome[part], self.channel[part] = classify(fetch, self.position[part], allele, self.alleles)
            else:
                context = _forward_strand(self.context[part], self.alleles.ref[allele])
                outcome, self.channel[part] = classify_substitutions(context, allele, self.alleles)
                self.outcome[part] = np.where(self.alleles.length[allele] > 0, Outcome.NEEDS_GENOME, outcome)
        if regions is not None:
            self._restrict(rows[self.outcome[rows] == Outcome.COUNTED], regions.get(key))
        self._pair_up(self._drop_duplicates(rows[self.outcome[rows] == Outcome.COUNTED]))

    def _stretches(self, rows: Integers) -> Iterator[Integers]:
        weight = np.cumsum(1 + 3 * self.alleles.length[self.allele[rows]])
        stretch = weight // _STRETCH_WEIGHT + self.position[rows] // _STRETCH_SPAN
        cuts = [0, *(np.flatnonzero(np.diff(stretch)) + 1), len(rows)]
        return (rows[start:stop] for start, stop in pairwise(cuts))

    def _restrict(self, rows: Integers, intervals: tuple[Integers, Integers] | None) -> None:
        """A change goes by its first base, and an insertion by the base before it."""
        if intervals is not None:
            starts, ends = intervals
            allele = self.allele[rows]
            position = self.position[rows] - ((self.alleles.length[allele] > 0) & ~self.alleles.is_deletion[allele])
            last = np.searchsorted(starts, position, side="right") - 1
            rows = rows[(last < 0) | (position >= ends[last])]
        self.outcome[rows] = Outcome.OUTSIDE_REGIONS

    def _drop_duplicates(self, rows: Integers) -> Integers:
        """Returns the rest, by sample and position."""
        place, identity = self._place(rows), self.identity[self.allele[rows]]
        order = np.lexsort((identity, place))
        repeated = (np.diff(place[order], prepend=-1) == 0) & (np.diff(identity[order], prepend=-1) == 0)
        self.outcome[rows[order[repeated]]] = Outcome.DUPLICATE
        return rows[order[~repeated]]

    def _pair_up(self, rows: Integers) -> None:
        rows = rows[self.alleles.length[self.allele[rows]] == 0]
        left = np.flatnonzero(np.diff(self._place(rows)) == 1)
        channel = classify_doublets(self.allele[rows[left]], self.allele[rows[left + 1]], self.alleles)
        self.doublets.append((self.sample_of[self.source[rows[left]]], channel))

    def _place(self, rows: Integers) -> NDArray[np.int64]:
        return (self.sample_of[self.source[rows]].astype(np.int64) << 32) + self.position[rows]

    def catalogues(self) -> list[pd.DataFrame]:
        index = pd.Index(list(self.samples), name="sample")

        def catalogue(sample: Integers, channel: Integers, channels: tuple[str, ...]) -> pd.DataFrame:
            return pd.DataFrame(tally(sample, channel, (len(index), len(channels))), index, list(channels))

        counted, is_indel = self.outcome == Outcome.COUNTED, (self.alleles.length > 0)[self.allele]
        singles, indels = counted & ~is_indel, counted & is_indel
        doublets = np.hstack([np.empty((2, 0), np.int64), *map(np.stack, self.doublets)])
        return [
            catalogue(self.sample_of[self.source[singles]], self.channel[singles], SBS96),
            catalogue(doublets[0], doublets[1], DBS78),
            catalogue(self.sample_of[self.source[indels]], self.channel[indels], ID83),
        ]

    def records(self) -> pd.DataFrame:
        first = np.flatnonzero(self.is_first)
        counts = tally(self.source[first], np.minimum.reduceat(self.outcome, first), (len(self.sources), len(Outcome)))
        for sources, dropped in self.dropped:
            counts[sources] += dropped
        table = pd.DataFrame(list(self.sources), columns=["file", "sample"]).assign(read=counts.sum(axis=1))
        table[[_column(outcome) for outcome in Outcome]] = counts
        filters = (self.filters.get(source, Counter()).most_common() for source in self.sources)
        return table.assign(filters=[", ".join(f"{value}={n}" for value, n in values) for values in filters])


def _forward_strand(context: Bases, ref: Bases) -> Bases:
    """Turn round the contexts that a table gives on the pyrimidine's strand."""
    turned = np.array([3, 2, 1, 0, UNKNOWN], np.uint8)[context[:, ::-1]]
    return np.where((np.isin(ref, (0, 2)) & (turned[:, 1] == ref))[:, None], turned, context)
