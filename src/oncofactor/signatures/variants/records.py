"""Batches of variant records from any source, and the changes in them that may be counted."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from oncofactor.arrays import Integers
from oncofactor.signatures.variants.alleles import Change, Outcome, split_alleles
from oncofactor.signatures.variants.mutation_types import BASE_CODES, UNKNOWN, Bases, ranges

LAST_POSITION = 2_000_000_000

_PASSING = ("pass", ".", "", "na")
_HUMAN_ACCESSION = re.compile(r"NC_0000(0[1-9]|1\d|2[0-4])\.\d+")
_AS_FLOAT = re.compile(r"\d\d?\.0+|\d(\.\d+)?E\+0[01]")  # A column of numbered chromosomes that was saved as numbers.
SEX_CHROMOSOMES = {"23": "X", "24": "Y"}


class Labels(NamedTuple):
    """A column of text with few distinct values: row `i` holds `names[codes[i]]`."""

    codes: Integers
    names: list[str]

    @classmethod
    def constant(cls, name: str, size: int) -> "Labels":
        return cls(np.zeros(size, np.int32), [name])

    @classmethod
    def encode(cls, texts: pa.Array) -> "Labels":
        encoded = texts.dictionary_encode()
        return cls(encoded.indices.to_numpy(), encoded.dictionary.to_pylist())

    def take(self, rows: Integers) -> "Labels":
        return Labels(self.codes[rows], self.names)


class Records(NamedTuple):
    """A batch with one row for each record and sample that it concerns.

    `position` counts from 1, and ``-`` is an empty allele. `outcome` is COUNTED unless the reader knows better. If
    every record is read for every sample but only carriers have rows, `lines` is the number of records.
    """

    sample: Labels
    contig: Labels
    position: Integers
    ref: Labels
    alt: Labels
    filter: Labels
    outcome: NDArray[np.uint8]
    context: pa.Array | None = None
    lines: int | None = None


class Changes(NamedTuple):
    """The changes of a batch that await the genome, and the tally of records that were dropped before that.

    `position` counts from 0. The changes of a record lie together, and `is_first` marks where they start.
    """

    sample: Labels
    contig: Labels
    position: Integers
    allele: Integers
    alleles: list[Change]
    is_first: NDArray[np.bool_]
    context: Bases | None  # (n, 3)
    dropped: Integers  # samples by outcomes
    filters: Counter[tuple[str, str]]  # dropped records by sample and FILTER
    has_indels: bool


def contig_key(name: str) -> str:
    """One spelling for a contig: ``chr1``, ``1`` and ``NC_000001.11`` agree, as do ``chrM`` and ``MT``."""
    key = name.strip().upper().removeprefix("CHR")
    if _AS_FLOAT.fullmatch(key):
        return f"{float(key):g}"
    if match := _HUMAN_ACCESSION.fullmatch(key):
        number = match[1].lstrip("0")
        return SEX_CHROMOSOMES.get(number, number)
    return "MT" if key in ("M", "NC_012920.1") else key


def combinations(*columns: Labels) -> tuple[Integers, list[tuple[str, ...]]]:
    """Code each row by its combination of values, and list the combinations that occur."""
    shape = [max(len(column.names), 1) for column in columns]
    encoded = pa.array(np.ravel_multi_index([column.codes for column in columns], shape)).dictionary_encode()
    codes = np.unravel_index(encoded.dictionary.to_numpy(), shape)
    values = [[column.names[i] for i in used.tolist()] for column, used in zip(columns, codes, strict=True)]
    return encoded.indices.to_numpy(), list(zip(*values, strict=True))


def find_changes(records: Records, keep_filtered: bool | Collection[str]) -> Changes:
    """Apply the filters, then split and trim the alleles of the records that remain."""
    pair, pairs = combinations(records.ref, records.alt)
    splits = [split_alleles(ref, alts) for ref, alts in pairs]
    groups = [split if isinstance(split, tuple) else () for split in splits]
    alleles = [change for group in groups for change in group]
    sizes = np.array([len(group) for group in groups], np.int64)

    unusable = np.array([0 if isinstance(split, tuple) else split for split in splits], np.uint8)
    outcome = records.outcome
    if keep_filtered is True:
        outcome = np.where(outcome == Outcome.GERMLINE, 0, outcome)
    outcome = np.maximum(outcome, unusable[pair])
    passes = np.array([_passes(value, keep_filtered) for value in records.filter.names], np.bool_)
    outcome[~passes[records.filter.codes]] = Outcome.FILTERED

    kept = np.flatnonzero(outcome == Outcome.COUNTED)
    row = np.repeat(kept, sizes[pair[kept]])
    allele = ranges((np.cumsum(sizes) - sizes)[pair[kept]], sizes[pair[kept]]).astype(np.int32)
    shift = np.array([change.shift for change in alleles], np.int32)[allele]
    return Changes(
        sample=records.sample.take(row),
        contig=records.contig.take(row),
        position=records.position[row].astype(np.int32) - 1 + shift,
        allele=allele,
        alleles=alleles,
        is_first=np.diff(row, prepend=-1) > 0,
        context=None if records.context is None else _trinucleotides(records, row, shift),
        dropped=_tally_dropped(records, outcome),
        filters=_tally_filters(records, np.flatnonzero(outcome == Outcome.FILTERED)),
        has_indels=any(not (change.ref and change.alt) for change in alleles),
    )


def _passes(value: str, keep_filtered: bool | Collection[str]) -> bool:
    if keep_filtered is True:
        return True
    allowed = {*_PASSING, *(name.lower() for name in keep_filtered or ())}
    return allowed.issuperset(part.strip() for part in re.split("[;,]", value.lower()))


def tally(sample: Integers, column: Integers, shape: tuple[int, int]) -> NDArray[np.int64]:
    """Count the rows in each cell of a table of samples by columns."""
    cells = sample.astype(np.int64) * shape[1] + column
    return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)


def _tally_dropped(records: Records, outcome: NDArray[np.uint8]) -> Integers:
    dropped = tally(records.sample.codes, outcome, (len(records.sample.names), len(Outcome)))
    if records.lines is not None:
        dropped[:, Outcome.NOT_CARRIED] += records.lines - dropped.sum(axis=1)
    dropped[:, Outcome.COUNTED] = 0
    return dropped


def _tally_filters(records: Records, rows: Integers) -> Counter[tuple[str, str]]:
    if not len(rows):
        return Counter()
    codes, pairs = combinations(records.sample.take(rows), records.filter.take(rows))
    return Counter({(sample, value): n for (sample, value), n in zip(pairs, np.bincount(codes).tolist(), strict=True)})


def _trinucleotides(records: Records, row: Integers, shift: Integers) -> Bases:
    """The three bases around each change, from contexts that are centred on REF or on its first base."""
    assert records.context is not None
    context = records.context.cast(pa.large_binary())
    _, bounds, text = context.buffers()
    bounds = np.frombuffer(bounds, np.int64)[context.offset :]
    start, stop = bounds[row], bounds[row + 1]
    spare = stop - start - np.array([len(ref) for ref in records.ref.names], np.int64)[records.ref.codes[row]]
    centre = start + np.where(spare % 2 == 0, spare, stop - start) // 2 + shift
    wanted = centre[:, None] + np.arange(-1, 2)
    inside = (wanted >= start[:, None]) & (wanted < stop[:, None])
    bases = np.full(wanted.shape, UNKNOWN, np.uint8)
    bases[inside] = BASE_CODES[np.frombuffer(text or b"", np.uint8)[wanted[inside]]]
    return bases
