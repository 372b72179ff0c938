"""Count the changes of many files in one pass over the genome, and account for every record."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from oncofactor.arrays import Integers
from oncofactor.errors import InputError, counted, examples
from oncofactor.notes import logger
from oncofactor.results import Result
from oncofactor.signatures.channels import mutation_type_table
from oncofactor.signatures.structure.counts import StructureCounts
from oncofactor.signatures.variants.alleles import REASONS, Outcome
from oncofactor.signatures.variants.ledger import Ledger, VariantFile
from oncofactor.signatures.variants.mutation_types import Fetch
from oncofactor.signatures.variants.pool import Pool
from oncofactor.signatures.variants.records import SEX_CHROMOSOMES, contig_key
from oncofactor.signatures.variants.regions import Targets

log = logger(__name__)

Genome = Callable[[], Iterable[tuple[str, Fetch]]]
"""Starts a pass over the contigs. Each is asked for short stretches, from left to right, before the next."""

NOUNS = {"SBS96": "substitutions", "DBS78": "doublets", "ID83": "indels"}


@dataclass(frozen=True, repr=False, eq=False)
class VariantCounts(Result, report="count_report"):
    """Catalogues of samples by channels, and what became of each record.

    Attributes
    ----------
    sbs96, dbs78, id83 : DataFrame
        Samples by channels. `id83` is None if there are indels but no genome to classify them.
    cn48, sv32, scars : DataFrame or None
        Likewise from copy-number segments and structural variants, and samples by loh, tai, lst and score.
    records : DataFrame
        For each file and sample, the records read, counted, and dropped for each reason.
    with_indel_calls : Index
        The samples of files that hold any indel. Zeros for another sample may only mean that indels were not called.
    filters : dict
        How many records had each failing FILTER.
    mutations : DataFrame or None
        If asked for, a row for each count: sample, chromosome, position, ref, alt, kind and channel.
    """

    sbs96: pd.DataFrame
    dbs78: pd.DataFrame
    id83: pd.DataFrame | None
    records: pd.DataFrame
    with_indel_calls: pd.Index
    filters: dict[str, int]
    mutations: pd.DataFrame | None = None
    structure: StructureCounts | None = None

    @property
    def cn48(self) -> pd.DataFrame | None:
        return self.structure.cn48 if self.structure else None

    @property
    def sv32(self) -> pd.DataFrame | None:
        return self.structure.sv32 if self.structure else None

    @property
    def scars(self) -> pd.DataFrame | None:
        return self.structure.scars if self.structure else None

    def with_structure(self, structure: StructureCounts | None) -> "VariantCounts":
        """With the counts of segments and structural variants too, whose records come last."""
        if structure is None:
            return self
        records = pd.concat([table for table in (self.records, structure.records) if len(table)], ignore_index=True)
        numbers = records.drop(columns=["file", "sample", "filters"], errors="ignore").fillna(0).astype("int64")
        filters = records["filters"].fillna("") if "filters" in records else ""
        return replace(
            self, records=records[["file", "sample"]].join(numbers).assign(filters=filters), structure=structure
        )

    def catalogues(self) -> dict[str, pd.DataFrame]:
        """Each catalogue of small variants under the name of its channels; none if no file had such variants."""
        every = {"SBS96": self.sbs96, "DBS78": self.dbs78, "ID83": self.id83}
        wanted = len(self.sbs96) or not self.structure
        return {kind: counts for kind, counts in every.items() if counts is not None and wanted}

    def totals(self) -> pd.DataFrame:
        """The small mutations of each kind in each sample."""
        return pd.DataFrame({kind: counts.sum(axis=1) for kind, counts in self.catalogues().items()})

    def dropped(self) -> dict[Outcome, int]:
        """How many records of small variants were dropped for each reason that occurred."""
        totals = self._small_records().filter(regex="^dropped_").sum()
        return {reason: n for reason in REASONS if (n := int(totals.get(reason.column, 0)))}

    def tables(self) -> dict[str, pd.DataFrame]:
        catalogues = {kind.lower(): mutation_type_table(counts) for kind, counts in self.catalogues().items()}
        catalogues |= self.structure.tables() if self.structure else {}
        return (
            catalogues | {"records": self.records} | ({} if self.mutations is None else {"mutations": self.mutations})
        )

    def headline(self) -> dict[str, Any]:
        dropped = self.records.filter(regex="^dropped_").sum()
        return {
            "n_files": self.records["file"].nunique(),
            "n_samples": self.records["sample"].nunique(),
            "records_read": int(self.records["read"].sum()),
            "records_counted": int(self.records["counted"].sum()),
            "records_dropped": {str(name).removeprefix("dropped_"): int(n) for name, n in dropped.items() if n},
            "filters": self.filters,
            "mutations": {kind: int(total) for kind, total in self.totals().sum().items()},
        } | (self.structure.headline() if self.structure else {})

    def describe(self) -> str:
        found = ", ".join(in_words(n, str(kind)) for kind, n in self.totals().sum().items())
        samples = counted(len(self.sbs96), "sample")
        kept, read = self._small_records()[["counted", "read"]].sum()
        lines = [f"Counted {kept:,} of {read:,} records in {samples}: {found}."] * bool(found)
        lines += [f"Dropped {n:,}: {REASONS[reason]}." for reason, n in self.dropped().items()]
        return "\n".join(lines + ([self.structure.describe()] if self.structure else []))

    def _small_records(self) -> pd.DataFrame:
        return self.records.iloc[: len(self.records) - (len(self.structure.records) if self.structure else 0)]


def in_words(count: int, kind: str) -> str:
    """A number of mutations, such as ``1 doublet``."""
    return counted(count, NOUNS[kind].removesuffix("s"))


def count_changes(
    files: Sequence[VariantFile], genome: Genome | None, targets: Targets | None, *, per_mutation: bool = False
) -> VariantCounts:
    """Classify and count. Without a `genome`, substitutions go by their context. The batches are used up."""
    with_indels = {file.name for file in files if any(batch.has_indels for batch in file.changes)}
    ledger = Ledger(files)
    pool = Pool(files, ledger, targets, with_context=genome is None)
    pending = pool.rows_by_contig()
    if genome is None:
        for key, rows in pending.items():
            pool.count_contig(key, rows, None)
    else:
        _visit_contigs(pool, pending, genome)
        if numbered := {name: pending.pop(key) for key, name in SEX_CHROMOSOMES.items() if key in pending}:
            _visit_contigs(pool, numbered, genome)
            pending |= {key: numbered[name] for key, name in SEX_CHROMOSOMES.items() if name in numbered}
        if pending:
            log.warning("The genome lacks the contigs %s, whose records are dropped.", examples(pending))
    ledger.settle(*pool.record_outcomes())
    records = ledger.table()
    _refuse_wrong_build(records, "the context column" if genome is None else "the genome")
    _refuse_short_contigs(records)
    ledger.refuse_emptied_files()
    sbs96, dbs78, id83 = pool.catalogues()
    if unclassified := int((pool.outcome == Outcome.NEEDS_GENOME).sum()):
        log.warning("There is no ID83 table: %s can only be classified with a genome.", in_words(unclassified, "ID83"))
    if len(empty := sbs96.index[sbs96.sum(axis=1) + id83.sum(axis=1) == 0]):
        log.warning("No mutation was counted in %s.", examples(empty))
    called = pd.Index(records.loc[records["file"].isin(with_indels), "sample"].unique())
    if with_indels and not unclassified and len(uncalled := id83.index.difference(called, sort=False)):
        log.info("The files of %s hold no indel calls, so their ID83 counts are zero.", examples(uncalled))
    mutations = pool.mutations(["SBS96", "DBS78", *["ID83"] * (not unclassified)]) if per_mutation else None
    return VariantCounts(
        sbs96, dbs78, None if unclassified else id83, records, called, ledger.failed_filters(), mutations
    )


def _visit_contigs(pool: Pool, pending: dict[str, Integers], genome: Genome) -> None:
    for name, fetch in genome():
        if (key := contig_key(name)) in pending:
            pool.count_contig(key, pending.pop(key), fetch)
        if not pending:
            break


def _refuse_wrong_build(records: pd.DataFrame, reference: str) -> None:
    """On another build three REF bases in four disagree; a few stray records are only dropped."""
    agree = [one.column for one in (Outcome.COUNTED, Outcome.DUPLICATE, Outcome.OUTSIDE_REGIONS)]
    wrong = records[Outcome.REF_MISMATCH.column]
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
    seen = [outcome.column for outcome in Outcome if outcome <= Outcome.ABSENT_CONTIG]
    by_file = records.groupby("file", sort=False)[seen].sum()
    past, total = by_file[Outcome.PAST_CONTIG_END.column], by_file.sum(axis=1)
    for file in by_file.index[(past >= 3) & (2 * past > total)]:
        raise InputError(
            f"{file}: {past[file]:,} of {total[file]:,} records ({past[file] / total[file]:.0%}) lie past the end of "
            "their contig, so REF cannot agree with the genome. Give the whole genome build that they were called on."
        )
