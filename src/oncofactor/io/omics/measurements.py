"""The one reader of measurements: it recognises a file's or folder's layout and hands it on."""

from __future__ import annotations

from numpy.typing import DTypeLike

from oncofactor.io.files import PathLike, split_part
from oncofactor.io.omics import geo
from oncofactor.io.omics.long_tables import find_long_columns, read_long
from oncofactor.io.omics.sample_files import read_sample_files, refuse_one_sample
from oncofactor.io.omics.wide_tables import read_wide
from oncofactor.io.tables.layout import TableFile, open_table
from oncofactor.modules.assembly import RawBlock


def read_measurements(path: PathLike, dtype: DTypeLike, *, for_genes: bool = False) -> dict[str, RawBlock]:
    """The table under "", or one for each view that it has. `for_genes` prefers symbols, and skips columns of text."""
    if split_part(path)[0].is_dir():
        return {"": read_sample_files(path, dtype, for_genes=for_genes)}
    if not isinstance(path, TableFile) and geo.is_series_matrix(path):
        return {"": RawBlock(geo.read_series_values(path, dtype), str(path), transposed=True)}
    file = open_table(path)
    if columns := find_long_columns(file):
        return read_long(file, columns, dtype)
    refuse_one_sample(file)
    return {"": read_wide(file, dtype, for_genes=for_genes)}
