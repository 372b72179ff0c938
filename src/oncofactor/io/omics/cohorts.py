"""Patient cohorts: expression tables, clinical tables and probe maps."""

from contextlib import suppress

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.io.files import PathLike, sample_file_beside, split_part
from oncofactor.io.omics import geo
from oncofactor.io.omics.measurements import read_measurements
from oncofactor.io.tables.layout import open_table
from oncofactor.io.tables.reading import read_table, read_text, require_header
from oncofactor.notes import logger, noted
from oncofactor.tables.accounts import RowAccount
from oncofactor.tables.columns import column_key, find_column, has_columns, listed, require_column
from oncofactor.tables.missing import as_text
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.sample_ids import match_samples
from oncofactor.tables.samples import PATIENT_COLUMN, samples_into_rows

log = logger(__name__)

_GENE_COLUMNS = (
    *("Gene symbol", "Symbol", "hgnc_symbol", "Hugo_Symbol", "gene_name", "ILMN_Gene", "gene"),
    *("Entrez_Gene_ID", "Gene ID", "Entrez", "ensembl_gene_id"),
)
_PATIENTS_IN_COLUMNS = ("hybridizationref", "attribname")  # Firehose's corner, and LinkedOmics'.
_BARCODE_ROW = "patient.bcr_patient_barcode"
_ADMIN_ROWS = ("admin.batch_number", "admin.bcr")  # These come first, and the barcodes may lie far below.
_IS_PRIMARY = ("diagnoses.diagnosis_is_primary_disease", "diagnosis_is_primary_disease")


@noted
def read_expression(path: PathLike) -> pd.DataFrame:
    """Read expression in any layout of docs/formats.md.

    Parameters
    ----------
    path : path
        A table, a GEO series matrix, or a folder with a file for each sample.

    Returns
    -------
    DataFrame
        Genes by samples or the reverse, as the file has it, without columns of text. Where each gene has an id and a
        symbol, the symbol names it.
    """
    views = read_measurements(path, np.float64, for_genes=True)
    if len(views) > 1:
        raise InputError(f"{path} has the views {examples(views)}. Give a table with the expression alone.")
    table = views.popitem()[1].table
    if table.index[:100].str.fullmatch(r"-?\d+\.0*[1-9]\d*").mean() > 0.5:
        raise InputError(f"{path} has values ({examples(table.index, 3)}) where names belong. Put the names first.")
    return table


@noted
def read_clinical(path: PathLike) -> pd.DataFrame:
    """Read what is known about each sample or patient.

    Parameters
    ----------
    path : path
        A table with a row for each, Firehose's with a column for each, or a GEO series matrix.

    Returns
    -------
    DataFrame
        Cells stay text, except in columns of numbers that have decimal commas or thousands separators.
    """
    table = read_sample_table(path)
    for position in range(1, table.shape[1]):
        if table.iloc[:, position].str.contains(r"\d[, '’  ]\d|−\d").any():
            with suppress(InputError):  # Not numbers after all; whatever needs them to be says so.
                table.isetitem(position, as_numbers(as_text(table.iloc[:, position]).str.removesuffix("%")))
    return table.reset_index(drop=True)


def read_sample_table(path: PathLike) -> pd.DataFrame:
    """`read_clinical`'s rows, all as text and indexed by line."""
    if geo.is_series_matrix(path):
        return geo.read_series_samples(path)
    file, account = open_table(path), RowAccount(path)
    is_firehose = any(name == _BARCODE_ROW or name in _ADMIN_ROWS for name in file.first_cells(0))
    if column_key(file.names[0]) in _PATIENTS_IN_COLUMNS or is_firehose:
        file.choice, choice = None, file.choice
        table = samples_into_rows(account.close(read_text(file, account)))
        table = (
            table.drop(columns="sample").rename(columns={_BARCODE_ROW: "sample"}) if _BARCODE_ROW in table else table
        )
        return table[["sample", *(require_column(table, name) for name in listed(choice))]] if choice else table
    require_header(file)
    table = read_text(file, account)
    patients = [name for name in table.columns if PATIENT_COLUMN.fullmatch(column_key(name))]
    if patients and (flag := find_column(table, *_IS_PRIMARY)):  # The GDC has rows for each of a patient's cancers.
        primary = table[flag].str.lower() == "true"
        has_primary = primary.groupby(table[patients[0]]).transform("any")
        table = account.without(table, has_primary & (table[flag].str.lower() == "false"), "of another diagnosis")
    if find_column(table, "case_submitter_id", "cases.submitter_id"):
        table = _without_treatments(table)
    return _by_sample(account.close(table), path)


def _without_treatments(table: pd.DataFrame) -> pd.DataFrame:
    """The GDC repeats a patient for each treatment. What differs between those rows says nothing of the patient."""
    patients = table[require_column(table, "case_submitter_id", "cases.submitter_id")]
    own = table.loc[:, table.columns.str.contains("treatment|therap")]
    differs = (own.mask(own.apply(as_text) == "").groupby(patients).nunique() > 1).any()
    if len(names := own.columns[differs.to_numpy()]):
        log.info("Left out the columns that differ between a patient's treatments: %s.", examples(names))
    return table.drop(columns=names)


def _by_sample(table: pd.DataFrame, path: PathLike) -> pd.DataFrame:
    """cBioPortal's patients, once for each sample in the file beside theirs, unless the names already match."""
    file = split_part(path)[0]
    beside = sample_file_beside(file)
    if beside == file or not beside.is_file() or "PATIENT_ID" not in table or has_columns(table, "sample_id"):
        return table
    if not {"PATIENT_ID", "SAMPLE_ID"} <= set(samples := read_table(beside)):
        return table
    if (match_samples(samples["SAMPLE_ID"], samples["PATIENT_ID"]) >= 0).all():
        return table
    log.info("%s: each patient's samples are taken from %s.", file, beside.name)
    joined = table.join(samples.set_index("PATIENT_ID")["SAMPLE_ID"], on="PATIENT_ID")
    joined.insert(
        0, "SAMPLE_ID", joined.pop("SAMPLE_ID").where(lambda names: names.notna(), joined["PATIENT_ID"].array)
    )
    joined.attrs = table.attrs
    return joined


@noted
def read_probes(path: PathLike) -> pd.Series:
    """Read which gene each probe measures.

    Parameters
    ----------
    path : path
        A GEO platform's annotation, or a table with the probes first.

    Returns
    -------
    Series
        Each probe's gene, or genes joined by ``///``.
    """
    account = RowAccount(path)
    table = read_text(open_table(path, comments=("!", "^", "#")), account)
    probe = find_column(table, "ID", "probe", "probe_id", "Probe Set ID", "ID_REF") or table.columns[0]
    genes = table.drop(columns=probe)
    column = find_column(genes, *_GENE_COLUMNS)
    if column is None and genes.shape[1] != 1:
        raise InputError(
            f"{path} has no 'Gene symbol' column beside the probes; it has {examples(table, 12)}. Add one."
        )
    column = column or genes.columns[0]
    table = account.without(table, as_text(genes[column]) == "", "with no gene")
    targets = table[column].set_axis(pd.Index(table[probe], name="probe")).rename("gene")
    if targets.index.has_duplicates:
        targets = targets.sort_values().groupby("probe").agg("///".join)
    return account.close(targets)


@noted
def read_pathways(path: PathLike) -> pd.Series:
    """Read which pathway each gene is in.

    Parameters
    ----------
    path : path
        A table with the genes in its first column and their pathways in the second.

    Returns
    -------
    Series
        Indexed by gene. A gene may have several rows.
    """
    account = RowAccount(path)
    table = read_text(open_table(path), account)
    if table.shape[1] < 2:
        raise InputError(f"{path} has one column. Give the genes in the first and their pathways in the second.")
    return account.close(as_text(table.iloc[:, 1]).set_axis(pd.Index(table.iloc[:, 0])))
