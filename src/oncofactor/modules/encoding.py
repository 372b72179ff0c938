"""Turning mutations, copy-number calls and categories into blocks, and tidying a block's rows and columns."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.errors import InputError, examples
from oncofactor.modules.values.sparse_tables import is_sparse, like_table, sparse_table, sparse_values, table_values
from oncofactor.modules.values.units import comparable
from oncofactor.notes import logger
from oncofactor.runtime.limits import plan
from oncofactor.solvers.joint.storage import (
    Values,
    as_columns,
    expanded,
    pieces,
)
from oncofactor.solvers.joint.sums import power_sums
from oncofactor.tables.sample_ids import is_normal_barcode, spellings

log = logger(__name__)

MERGES = ("mean", "max", "sum", "first")

# MAF's classes, in lower case, and the Sequence Ontology's terms for the same changes.
_PROTEIN_CHANGING = (
    r"missense|nonsense_mutation|nonstop|frame_?shift|in_?frame|splice_site|translation_start|start_codon|stop_codon"
    r"|de_novo_start|splice_(?:donor|acceptor)_variant|stop_gained|stop_lost|start_lost|protein_altering"
    r"|transcript_ablation|^nonsense$|^nonsynonymous|stopgain|stoploss|startloss|^splicing"
)


def one_hot(categories: pd.Series) -> pd.DataFrame:
    """Turn categories into a block.

    Parameters
    ----------
    categories : Series
        By sample.

    Returns
    -------
    DataFrame
        A 0/1 column for each category, in sorted order. A sample with no category has missing values.
    """
    codes, names = pd.factorize(categories, sort=True)
    plan("One-hot coding", memory=5.0 * len(codes) * len(names))
    return _calls(codes[:, None] == np.arange(len(names)), codes[:, None] < 0, categories.index, pd.Index(list(names)))


def changes_protein(consequences: pd.Series) -> NDArray[np.bool_]:
    """Which MAF classes or Sequence Ontology terms alter a protein or an essential splice site."""
    codes, kinds = pd.factorize(consequences.fillna(""))
    return np.asarray(kinds.astype(str).str.lower().str.contains(_PROTEIN_CHANGING), bool)[codes]


def mutation_block(samples: pd.Series, genes: pd.Series, counted: NDArray[np.bool_] | None = None) -> pd.DataFrame:
    """Turn a list of mutations into a block.

    Parameters
    ----------
    samples, genes : Series
        Of each mutation.
    counted : array of bool, optional
        Which mutations count; by default all.

    Returns
    -------
    DataFrame
        Samples by genes, 1 where the gene has such a mutation. A sample with none keeps a row of zeros.
    """
    counted = np.ones(len(samples), bool) if counted is None else counted
    rows, sample_names = pd.factorize(samples, use_na_sentinel=False)
    columns, gene_names = pd.factorize(genes[counted], sort=True, use_na_sentinel=False)
    plan("The mutation block", memory=2.0 * len(sample_names) * len(gene_names))
    mutated = np.zeros((len(sample_names), len(gene_names)), np.uint8)
    mutated[rows[counted], columns] = 1
    return pd.DataFrame(mutated, sample_names, gene_names, copy=False)


def gains_and_losses(values: pd.DataFrame, gain: float = 2, loss: float = -2) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Call gains and losses of copy number.

    Parameters
    ----------
    values : DataFrame
        Samples by genes.
    gain, loss : float
        The thresholds, which count too. The defaults suit GISTIC scores.

    Returns
    -------
    gains, losses : DataFrame
        Two 0/1 blocks.
    """
    if not loss < gain:
        raise InputError(f"The threshold for a loss, {loss:g}, must be below the one for a gain, {gain:g}.")
    numbers = values.to_numpy()
    missing = np.isnan(numbers)
    gains, losses = (
        _calls(calls, missing, values.index, values.columns) for calls in (numbers >= gain, numbers <= loss)
    )
    return gains, losses


def most_variable(block: pd.DataFrame, count: int) -> pd.DataFrame:
    """The `count` features with the largest variance over their measured samples, in their own order.

    Counts, TPM and other linear values are judged by their normalised logarithms, as a fit will use them. They are
    returned as they are, and `attrs` keeps each sample's total over all features for that fit.

    Parameters
    ----------
    block : DataFrame
        Samples by features.
    count : int
        How many features to keep.

    Returns
    -------
    DataFrame
        Those columns.
    """
    if count < 1:
        raise InputError(f"Cannot keep {count} features. Give 1 or more.")
    if count >= block.shape[1]:
        return block
    values = _numbers(block)
    logs, libraries = comparable(block, values)
    measured, totals, squares, _ = power_sums(logs, axis=0)
    del logs
    variances = np.where(
        measured > 1, (squares - totals**2 / np.maximum(measured, 1)) / np.maximum(measured - 1, 1), -1
    )
    chosen = np.sort(np.argsort(-variances, kind="stable")[:count])
    if sparse.issparse(values):
        kept = sparse_table(values[:, chosen], block.index, block.columns[chosen])
    else:
        kept = block.iloc[:, chosen]
    kept.attrs = block.attrs | libraries
    return kept


def merge_duplicates(block: pd.DataFrame, how: str) -> pd.DataFrame:
    """Merge rows, and columns, that share a name.

    Parameters
    ----------
    block : DataFrame
        Samples by features.
    how : {"mean", "max", "sum", "first"}
        What to take of their measured values.

    Returns
    -------
    DataFrame
        With each name once.
    """
    if how not in MERGES:
        raise InputError(f"Cannot merge duplicates by {how!r}. Give one of {examples(MERGES)}.")
    if is_sparse(block):
        values, index = _merge_sparse_rows(sparse_values(block), block.index, how)
        values, columns = _merge_sparse_rows(values.T, block.columns, how)
        return like_table(block, values.T, index, columns)
    for _ in ("rows", "columns"):
        if block.index.has_duplicates:
            groups = block.astype(np.result_type(*set(block.dtypes), np.float32)).groupby(level=0, sort=False)
            block = groups.sum(min_count=1) if how == "sum" else groups.agg(how)
        block = block.T
    return block


def shorten_ids(block: pd.DataFrame, length: int) -> pd.DataFrame:
    """Cut sample ids to `length` characters.

    Where that would hide that a TCGA sample is normal tissue or a control, the sample is left out.
    """
    ids = pd.Index([spellings(sample)[0] for sample in block.index])
    normal = np.array(list(map(is_normal_barcode, ids)), bool) & (length < len("TCGA-AB-1234-0"))
    block = block.set_axis(ids.str[:length])
    if normal.any():
        log.info("Normal samples are left out, so as not to be taken for tumours: %s.", examples(ids[normal], 3))
        return block[~normal]
    return block


def holds_only(values: Values, allowed: Iterable[float]) -> bool:
    """Whether every value of a (rows, columns) table is among the `allowed` ones, which may include NaN."""
    allowed = list(allowed)
    return all(
        sum(np.count_nonzero(np.isnan(piece) if np.isnan(value) else piece == value) for value in allowed) == piece.size
        for piece in pieces(values)
    )


def compact(block: pd.DataFrame) -> pd.DataFrame:
    """A block of nothing but 0 and 1 as uint8, in a quarter of the memory; any other block as it is."""
    values = block.to_numpy()
    if values.dtype == np.uint8 or not holds_only(values, (0, 1)):
        return block
    return block.astype(np.uint8)


def _numbers(block: pd.DataFrame) -> Values:
    """The values in their own type, if they have one."""
    plain = all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in set(block.dtypes))
    return block.to_numpy() if plain else table_values(block)


def _merge_sparse_rows(values: Any, names: pd.Index, how: str) -> tuple[Any, pd.Index]:
    """Only the rows that share a name are expanded."""
    if not (repeated := names.duplicated(keep=False)).any():
        return values, names
    rows = expanded(as_columns(values[np.flatnonzero(repeated)]), "Merging duplicates")
    merged = merge_duplicates(pd.DataFrame(rows, names[repeated], copy=False), how)
    stacked = sparse.vstack([values[np.flatnonzero(~repeated)], sparse.csr_array(merged.to_numpy())], format="csr")
    return stacked[names[~repeated].append(merged.index).get_indexer(names.unique())], names.unique()


def _calls(called: NDArray[np.bool_], missing: NDArray[np.bool_], index: pd.Index, columns: pd.Index) -> pd.DataFrame:
    values = np.where(missing, np.float32("nan"), called) if missing.any() else called.view(np.uint8)
    return pd.DataFrame(values, index, columns, copy=False)
