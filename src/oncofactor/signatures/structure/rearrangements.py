"""Count structural variants in the 32 channels of Nik-Zainal et al. (2016): type, length, and clustered or not."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from oncofactor.arrays import Flags, Integers
from oncofactor.errors import InputError, examples
from oncofactor.notes import noted
from oncofactor.signatures.spellings import SV32
from oncofactor.signatures.structure.clusters import find_clustered
from oncofactor.signatures.structure.rows import (
    Fate,
    changes,
    chromosome_codes,
    locate,
    place,
    positions,
    sample_codes,
    sort_rows,
)
from oncofactor.signatures.structure.strands import kept_sides
from oncofactor.signatures.variants.records import tally
from oncofactor.tables.columns import column_key, find_column

DELETION, DUPLICATION, INVERSION, TRANSLOCATION, NO_JUNCTION = range(5)

_WORDS = {
    DELETION: "del deletion",
    DUPLICATION: "dup duplication tandemduplication tandemdup duptandem tds td",
    INVERSION: "inv inversion h2hinv t2tinv inv3 inv5",
    TRANSLOCATION: "tra trans translocation ctx bnd",
    NO_JUNCTION: "ins insertion sgl inf cnv",
}
_TYPES = {word: kind for kind, words in _WORDS.items() for word in words.split()}
_SHORTEST = 1000
_ODD_REPEATS = 0.05
_CALLERS_DIFFER = 500
_MOST_ALU = 100
_SPANS = np.array([1e4, 1e5, 1e6, 1e7])


@noted
def count_rearrangements(rearrangements: pd.DataFrame) -> pd.DataFrame:
    """Count each tumour's somatic structural variants by type, length and clustering (SV32).

    Parameters
    ----------
    rearrangements
        One row for each junction, with the columns sample, chrom1, start1, chrom2, start2, and svclass (DEL, DUP, INV
        or their long names) or else strand1 and strand2. Anything between two chromosomes is a translocation. A
        junction that is listed from both ends counts once.

    Returns
    -------
    DataFrame of samples by the 32 channels. Events under 1 kb are not counted.
    """
    return catalogue_rearrangements(rearrangements, np.zeros(len(rearrangements), np.int64))[0]


def stated_type(word: str) -> int | None:
    """The type that a word names. BND, which says only that two places are joined, counts as TRANSLOCATION."""
    return _TYPES.get(column_key(word))


def catalogue_rearrangements(table: pd.DataFrame, fates: Integers) -> tuple[pd.DataFrame, Integers]:
    """Samples by SV32, from the rows that `fates` has not dropped yet, and the final fate of each row."""
    sample, samples = sample_codes(table)
    chromosome = np.stack([chromosome_codes(table, f"chrom{end}") for end in "12"])
    kind = _stated_types(table)
    conditions = [fates != Fate.COUNTED, kind == NO_JUNCTION, (chromosome < 0).any(axis=0)]
    fates = np.select(conditions, [fates, Fate.NO_JUNCTION, Fate.OTHER_CONTIG], Fate.COUNTED)
    position = np.stack([positions(table, f"start{end}", fates == Fate.COUNTED) for end in "12"])
    span = np.abs(position[1] - position[0])
    size = np.searchsorted(_SPANS, span)
    kind[chromosome[0] != chromosome[1]] = TRANSLOCATION
    untyped = np.flatnonzero((kind == TRANSLOCATION) & (chromosome[0] == chromosome[1]) & (fates == Fate.COUNTED))
    if len(untyped):
        kind[untyped] = _types_by_strand(table.iloc[untyped], sample[untyped], size[untyped], position[:, untyped])

    rows = _distinct(table, np.flatnonzero(fates == Fate.COUNTED), sample, place(sample, chromosome, position), kind)
    fates[fates == Fate.COUNTED] = Fate.DUPLICATE
    kind, span, size = kind[rows], span[rows], size[rows]
    _refuse_germline(samples, sample[rows], span * (kind == DELETION))
    ends = find_clustered(np.tile(sample[rows], 2), chromosome[:, rows].ravel(), position[:, rows].ravel())
    channel = 5 * kind + size * (kind != TRANSLOCATION) + 16 * ~ends.reshape(2, -1).any(axis=0)
    counted = (span >= _SHORTEST) | (kind == TRANSLOCATION)
    fates[rows] = np.where(counted, Fate.COUNTED, Fate.UNDER_1KB)
    counts = tally(sample[rows][counted], channel[counted], (len(samples), len(SV32)))
    return pd.DataFrame(counts, samples, list(SV32)), fates


def _stated_types(table: pd.DataFrame) -> Integers:
    """With TRANSLOCATION wherever no other type is stated."""
    if (column := find_column(table, "svclass")) is None:
        return np.full(len(table), TRANSLOCATION)
    codes, words = pd.factorize(table[column])
    return np.array([_TYPES.get(column_key(word), TRANSLOCATION) for word in (*words, "")])[codes]


def _types_by_strand(table: pd.DataFrame, sample: Integers, size: Integers, position: Integers) -> Integers:
    stranded = table.reindex(columns=["strand1", "strand2"]).isin(["+", "-"]).all(axis=1)
    if not stranded.all():
        raise InputError(
            f"{locate(table, int(np.argmin(stranded)))}: a rearrangement within a chromosome has neither a type nor "
            "strands. Give DEL, DUP or INV in the column svclass."
        )
    first, second = kept_sides(table, sample, size)
    return np.where(first == second, INVERSION, np.where(first ^ (position[0] > position[1]), DUPLICATION, DELETION))


def _distinct(table: pd.DataFrame, rows: Integers, sample: Integers, places: Integers, kind: Integers) -> Integers:
    """The `rows` less those that list a junction again: from its other end, in another file, or wholesale.

    A caller may report two events between the same places, so the odd repeat within one listing is kept.
    """
    if "file" in table:
        file = pd.factorize(table["file"].iloc[rows], sort=True)[0]
        rows = rows[~_in_earlier_file(file, sample[rows], places[:, rows], kind[rows])]
    ends = 2 * places[:, rows]
    for end, name in zip(ends, ("strand1", "strand2"), strict=True):
        if column := find_column(table, name):
            end += table[column].isin(["-"]).to_numpy()[rows]
    columns = (ends.min(axis=0), ends.max(axis=0), kind[rows], ends[0] > ends[1])
    order = sort_rows(*columns)
    *junction, listing = (column[order] for column in columns)
    first, own = changes(*junction), sample[rows[order]]
    repeat = ~first & (listing == listing[first][np.cumsum(first) - 1])
    is_odd = np.bincount(own, repeat) <= _ODD_REPEATS * np.bincount(own, first)
    return rows[order[first | (repeat & is_odd[own])]]


def _in_earlier_file(file: Integers, sample: Integers, places: Integers, kind: Integers) -> Flags:
    """Which junctions an earlier file of the sample has too, as nearly as two callers agree."""
    first = np.full(sample.max(initial=0) + 1, file.max(initial=0))
    np.minimum.at(first, sample, file)
    rows = np.flatnonzero(np.isin(sample, sample[file > first[sample]]))
    points = np.column_stack([*np.sort(places[:, rows], axis=0), 2 * _CALLERS_DIFFER * kind[rows]])
    one, other = rows[KDTree(points).query_pairs(_CALLERS_DIFFER, p=np.inf, output_type="ndarray").T]
    return np.isin(np.arange(len(file)), np.where(file[one] > file[other], one, other)[file[one] != file[other]])


def _refuse_germline(samples: pd.Index, sample: Integers, span: Integers) -> None:
    """Refuse a sample whose deletions, of the lengths `span`, peak at that of an Alu element.

    Everyone's germline has hundreds of those, and somatic deletions have no such peak.
    """
    alu, longer = (np.bincount(sample, (span >= low) & (span < high)) for low, high in ((280, 360), (360, 720)))
    if len(found := np.flatnonzero((alu >= _MOST_ALU) & (alu > longer))):
        raise InputError(
            f"The structural variants of {examples(samples[found])} include the germline's: {alu[found[0]]:,.0f} are "
            "deletions of the length of an Alu element. Give somatic calls, made with a matched normal."
        )
