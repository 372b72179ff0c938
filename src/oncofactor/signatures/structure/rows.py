"""What tables of segments and of rearrangements share: their columns, and what became of each row."""

import unicodedata
from enum import IntEnum

import numpy as np
import pandas as pd

from oncofactor.arrays import Doubles, Integers
from oncofactor.errors import InputError
from oncofactor.signatures.variants.records import LAST_POSITION, SEX_CHROMOSOMES, contig_key
from oncofactor.tables.columns import require_column, source_of

CHROMOSOMES = (*map(str, range(1, 23)), "X", "Y")


class Fate(IntEnum):
    """What became of a segment or of the record of a structural variant."""

    COUNTED = 0
    FILTERED = 1
    GERMLINE = 2
    NOT_CARRIED = 3
    DUPLICATE = 4
    MATE = 5
    NO_JUNCTION = 6
    UNDER_1KB = 7
    OTHER_CONTIG = 8
    NO_ALLELES = 9
    BACKWARDS = 10


FATES = {
    Fate.FILTERED: "failed a filter",
    Fate.GERMLINE: "also in the normal",
    Fate.NOT_CARRIED: "not in this sample",
    Fate.DUPLICATE: "listed before",
    Fate.MATE: "the second record of a junction",
    Fate.NO_JUNCTION: "insertions, single breakends and others that join no two places",
    Fate.UNDER_1KB: "rearrangements under 1 kb",
    Fate.OTHER_CONTIG: "not on a nuclear chromosome",
    Fate.NO_ALLELES: "segments without the copy number of each allele",
    Fate.BACKWARDS: "segments that end before they start",
}


def sample_codes(table: pd.DataFrame) -> tuple[Integers, pd.Index]:
    """The number of each row's sample, and the samples in order of appearance."""
    codes, samples = pd.factorize(table[require_column(table, "sample")])
    if (codes < 0).any():
        raise InputError(f"{locate(table, int(np.argmin(codes)))} names no sample. Fill it in, or remove the row.")
    return codes, pd.Index(list(samples), name="sample")


def chromosome_codes(table: pd.DataFrame, column: str) -> Integers:
    """Each row's place in `CHROMOSOMES`, or -1 for mitochondria, scaffolds and decoys."""
    codes, names = pd.factorize(table[require_column(table, column)])
    keys = [contig_key(unicodedata.normalize("NFKC", str(name))) for name in names]
    keys = [SEX_CHROMOSOMES.get(key, key) for key in keys]
    return np.array([*(CHROMOSOMES.index(key) if key in CHROMOSOMES else -1 for key in keys), -1])[codes]


def numbers(table: pd.DataFrame, column: str) -> Doubles:
    """A column as floats, NaN where missing."""
    try:
        return table[require_column(table, column)].to_numpy(np.float64, na_value=np.nan)
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(f"{source_of(table)} has text in the column {column!r}. Give numbers.") from None


def positions(table: pd.DataFrame, column: str, needed: np.ndarray) -> Integers:
    """A column of positions in the `needed` rows, with 0 in the others."""
    values = np.where(needed, numbers(table, column), 0)
    if not (valid := (values >= 0) & (values <= LAST_POSITION)).all():
        raise InputError(f"{locate(table, int(np.argmin(valid)))}: {column} is no position. Give a number of bases.")
    return values.astype(np.int64)


def locate(table: pd.DataFrame, row: int) -> str:
    """A row for a message, by the columns file and line that the readers add."""
    if {"file", "line"} <= set(table.columns):
        return f"{table['file'].iloc[row]}, line {table['line'].iloc[row]}"
    return f"{source_of(table)}, row {table.index[row]}"


def changes(*columns: np.ndarray) -> np.ndarray:
    """Which rows differ from the row before in any of the columns. The first does."""
    differs = np.zeros(len(columns[0]), np.bool_)
    differs[:1] = True
    for column in columns:
        differs[1:] |= column[1:] != column[:-1]
    return differs


def sort_rows(key: Integers, *ties: np.ndarray) -> Integers:
    """The order by `key` and then by `ties`, which are looked at only where keys are equal."""
    order = np.argsort(key, kind="stable")
    repeated = ~changes(key[order])
    tied = np.flatnonzero(repeated | np.roll(repeated, -1))
    order[tied] = order[tied][np.lexsort([column[order[tied]] for column in (*ties[::-1], key)])]
    return order


def place(sample: Integers, chromosome: Integers, position: Integers) -> Integers:
    """One number that sorts by sample, chromosome and position."""
    return (sample.astype(np.int64) * len(CHROMOSOMES) + chromosome) << 32 | position
