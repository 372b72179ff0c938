"""Read the regions of a BED file."""

import numpy as np
import pyarrow as pa

from oncofactor.errors import InputError
from oncofactor.io.files import PathLike
from oncofactor.io.tables.reading import read_table
from oncofactor.io.variants.positions import parse_positions
from oncofactor.signatures.variants.counting import Regions
from oncofactor.signatures.variants.records import contig_key


def read_regions(path: PathLike) -> Regions:
    """Intervals that count from 0 and leave out their end. They may overlap and come in any order."""
    table = read_table(path, header=False, comments=("#", "track ", "browser "))
    if table.shape[1] < 3:
        raise InputError(f"{path} is not a BED file. Give three columns: contig, start and end.")
    if not any(character.isdigit() for character in table.iloc[0, 1]):
        table = table.iloc[1:]
    starts, ends = (
        parse_positions(pa.array(table.iloc[:, column].tolist()), lambda row: f"{path}, line {table.index[row]}")
        for column in (1, 2)
    )
    if len(backwards := np.flatnonzero(ends < starts)):
        raise InputError(f"{path}, line {table.index[backwards[0]]}: the region ends before it starts. Correct it.")
    contigs = table.iloc[:, 0]
    keys = contigs.map({name: contig_key(name) for name in contigs.unique()})
    regions = {}
    for key, rows in table.groupby(keys).indices.items():
        rows = rows[np.argsort(starts[rows])]
        regions[str(key)] = starts[rows], np.maximum.accumulate(ends[rows])
    return regions
