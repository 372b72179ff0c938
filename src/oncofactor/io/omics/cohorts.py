"""Patient cohorts: expression tables, clinical tables and probe maps."""

from contextlib import suppress

import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike
from oncofactor.io.omics import geo
from oncofactor.io.tables.reading import read_header, read_matrix, read_table, to_numbers
from oncofactor.notes import noted
from oncofactor.tables.columns import column_key, find_column
from oncofactor.tables.missing import as_text

_SYMBOL_COLUMNS = ("Gene symbol", "Symbol", "hgnc_symbol", "Hugo_Symbol", "gene_name", "ILMN_Gene", "gene")
_ID_COLUMNS = ("Entrez_Gene_ID", "Gene ID", "Entrez", "ensembl_gene_id")


@noted
def read_expression(path: PathLike) -> pd.DataFrame:
    """A table of genes by samples or the reverse, as the file has it, or a GEO series matrix's probes by samples.

    Columns of text are left out. Where each gene has an id and a symbol, the symbol names it.
    """
    if geo.is_series_matrix(path):
        return geo.read_series_values(path)
    second = [column_key(name) for name in read_header(path)[1:2]]
    has_symbols = any(column_key(name) in second for name in (*_SYMBOL_COLUMNS, "sample"))
    has_ids = any(column_key(name) in second for name in (*_ID_COLUMNS, "Description"))
    table = read_matrix(path, label_columns=1 + (has_symbols or has_ids), skip_text_columns=True)
    if table.index.nlevels == 2:
        first, other = (table.index.get_level_values(level) for level in (0, 1))
        if has_symbols or (second == ["description"] and first.str.startswith("ENSG").all()):
            first, other = other, first
        table.index = first.where(~first.isin(["", "NA"]), other)
    if table.index[:100].str.fullmatch(r"-?\d+\.0*[1-9]\d*").mean() > 0.5:
        raise InputError(f"{path} has values ({examples(table.index, 3)}) where names belong. Put the names first.")
    return table


@noted
def read_clinical(path: PathLike) -> pd.DataFrame:
    """A table with a row for each sample or patient, or the sample annotations of a GEO series matrix.

    Cells stay text, except in columns of numbers that have decimal commas or thousands separators.
    """
    table = geo.read_series_samples(path) if geo.is_series_matrix(path) else read_table(path)
    for position in range(1, table.shape[1]):
        if table.iloc[:, position].str.contains(r"\d[, '’  ]\d|−\d").any():
            cells = as_text(table.iloc[:, position]).str.removesuffix("%").to_frame("cells")
            cells.attrs = table.attrs
            with suppress(InputError):  # Not numbers after all; whatever needs them to be says so.
                table.isetitem(position, to_numbers(cells, "cells"))
    return table.reset_index(drop=True)


def read_probes(path: PathLike) -> pd.Series:
    """Each probe's gene, or genes joined by ``///``, from a GEO platform's annotation or a table with probes first."""
    table = read_table(path, comments=("!", "^", "#"))
    probe = find_column(table, "ID", "probe", "probe_id", "Probe Set ID", "ID_REF") or table.columns[0]
    genes = table.drop(columns=probe)
    column = find_column(genes, *_SYMBOL_COLUMNS, *_ID_COLUMNS)
    if column is None and genes.shape[1] != 1:
        raise InputError(
            f"{path} has no 'Gene symbol' column beside the probes; it has {examples(table, 12)}. Add one."
        )
    targets = as_text(genes[column or genes.columns[0]]).set_axis(pd.Index(table[probe], name="probe"))
    targets = targets[targets != ""].rename("gene")
    return targets.groupby("probe", sort=False).agg("///".join) if targets.index.has_duplicates else targets


def read_pathways(path: PathLike) -> pd.Series:
    """Each gene's pathway, from a table's first two columns. A gene may have several rows."""
    table = read_table(path)
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column. Give the genes in the first and their pathways in the second.")
    return as_text(table.iloc[:, 1]).set_axis(pd.Index(table.iloc[:, 0]))
