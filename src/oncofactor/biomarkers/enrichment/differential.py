"""Choosing the changed genes of a differential-expression table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from oncofactor.errors import InputError, examples
from oncofactor.notes import logger
from oncofactor.stats.fdr import fdr
from oncofactor.tables.columns import MISSING, column_key

log = logger(__name__)

# Headers of DESeq2, edgeR, limma, GEO2R, Seurat, Scanpy and Cuffdiff, in lower case without punctuation.
GENE_HEADERS = (
    *("symbol", "genesymbol", "hgncsymbol", "hugosymbol", "approvedsymbol", "externalgenename", "gene", "genes"),
    *("genename", "ensemblgeneid", "ensembl", "ensemblid", "entrez", "entrezid", "entrezgeneid", "geneid", "feature"),
    *("names", "id", "name"),
)
_FOLD = ("log2foldchange", "logfc", "log2fc", "avglog2fc", "avglogfc", "logfoldchanges", "logfoldchange", "lfc")
_RATIO = ("foldchange", "fc")
_SCORE = ("stat", "t", "z", "zscore", "score", "scores", "statistic", "effect", "weight")
_DIRECTION = ("direction", "sign", "regulation", "change")
_Q = (
    *("padj", "adjpval", "fdr", "q", "qvalue", "qval", "pvaladj", "pvalsadj", "adjp", "adjpvalue", "adjustedpvalue"),
    *("padjust", "padjusted", "adjustedp", "pvalueadj", "fdrpvalue", "fdrqvalue"),
)
_P = ("pvalue", "pval", "p", "pvals")
STATISTIC_HEADERS = _FOLD + _RATIO + _SCORE + _Q + _P
QUERY_HEADERS = ("query", "contrast", "comparison", "cluster")
_WORDS = {"up": "1", "+": "1", "down": "-1", "dn": "-1", "-": "-1"}
_MISSING = (*MISSING, "none", "-", "--", "---")

FEWEST_GENES = 20
FALLBACK_GENES = 500
LONGEST_LIST = 3000


def find_columns(table: pd.DataFrame, headers: Sequence[str]) -> list[pd.Series]:
    """The columns with one of the plain `headers`, in the order of `headers`."""
    present = [column_key(column) for column in table.columns]
    return [table.iloc[:, present.index(header)] for header in headers if header in present]


def gene_column(table: pd.DataFrame) -> np.ndarray:
    """The gene of each row: from a column of symbols or ids, else the row labels, else the first column.

    A row with none there takes an Ensembl id from another of these, or is left empty.
    """
    unnamed = [table.index.to_series(), *(column for _, column in table.iloc[:, :2].items())]
    columns = find_columns(table, GENE_HEADERS) + sorted(filter(_could_name_genes, unnamed), key=_holds_numbers)
    if not columns:
        raise InputError(f"None of the columns {examples(table.columns)} holds gene names. Call that column 'gene'.")
    texts = [column.astype("string").fillna("").str.strip().reset_index(drop=True) for column in columns]
    genes = texts[0].mask(texts[0].str.lower().isin(_MISSING), "")
    for other in texts[1:]:
        genes = genes.mask((genes == "") & other.str.startswith("ENS"), other)
    return genes.to_numpy(dtype=object)


def _could_name_genes(column: pd.Series) -> bool:
    """Not statistics, and not row numbers; other whole numbers pass for Entrez ids."""
    if pd.api.types.is_float_dtype(column):
        return False
    return not _holds_numbers(column) or pd.to_numeric(column.head(1000)).max() > len(column)


def _holds_numbers(column: pd.Series) -> bool:
    return bool(pd.to_numeric(column.head(1000), errors="coerce").notna().all())


def select_differential(
    table: pd.DataFrame, *, max_q: float, min_log_fold: float, top: int | None
) -> tuple[list[str], np.ndarray, tuple[str, ...]]:
    """The changed genes, their directions, and the measured genes (none if the table lists only changed ones)."""
    genes = gene_column(table)
    effect, p, q = _effects(table), _probabilities(table, _P), _probabilities(table, _Q)
    strength = q if p is None else p
    tested = genes != ""
    if strength is not None:
        tested &= ~np.isnan(strength)
    if effect is not None:
        tested &= ~np.isnan(effect)
    if not tested.any():
        raise InputError("No row of the table has a gene name together with its statistics.")
    size = np.zeros(len(table)) if effect is None else np.abs(effect)
    order = np.lexsort((genes.astype(str), -size) if strength is None else (genes.astype(str), -size, strength))
    order = order[(tested & (size >= min_log_fold))[order]]
    if strength is None:
        is_complete = effect is not None and len(np.unique(size[tested])) > 2 and tested.sum() > LONGEST_LIST
        chosen = order[: top or (FALLBACK_GENES if is_complete and not min_log_fold else None)]
        if is_complete:
            log.info("The table has no p-values, so the %d genes with the largest changes are taken.", len(chosen))
    else:
        is_complete = bool(np.mean(strength[tested] > 0.1) > 0.02)
        q = q if q is not None else fdr(strength) if is_complete else strength
        chosen = order[:top] if top else _significant(order, strength, q, max_q, is_complete)
        if not is_complete:
            log.info("The table lists only changed genes. Give the measured genes with --universe if you have them.")
    directions = np.zeros(len(chosen), int) if effect is None else np.sign(effect[chosen]).astype(int)
    return genes[chosen].tolist(), directions, tuple(genes[tested]) if is_complete else ()


def _significant(order: np.ndarray, p: np.ndarray, q: np.ndarray, max_q: float, is_complete: bool) -> np.ndarray:
    chosen, nominal = order[q[order] <= max_q], order[p[order] <= max_q][:FALLBACK_GENES]
    if is_complete and len(chosen) < FEWEST_GENES <= len(nominal) and len(order) > LONGEST_LIST:
        log.warning(
            "Only %d genes pass an FDR of %g, too few to interpret, so the %d with the smallest p are taken. "
            "Set the number with --top.",
            len(chosen),
            max_q,
            len(nominal),
        )
        return nominal
    return chosen


def _effects(table: pd.DataFrame) -> np.ndarray | None:
    """A signed change for each row, from the best column that there is."""
    if columns := find_columns(table, _FOLD):
        return _numbers(columns[0])
    if columns := find_columns(table, _RATIO):
        ratio = _numbers(columns[0])
        with np.errstate(divide="ignore"):  # Some tools write a halving as 0.5 and others as -2.
            return np.where(ratio < 0, -1, 1) * np.log2(np.abs(ratio))
    if columns := find_columns(table, _SCORE):
        return _numbers(columns[0])
    if columns := find_columns(table, _DIRECTION):
        return _numbers(columns[0].astype("string").str.strip().str.lower().replace(_WORDS))
    if table.shape[1] > 1 and not find_columns(table, _P + _Q):
        log.info("No fold change or p-value is among the columns %s, so every gene is taken.", examples(table.columns))
    return None


def _probabilities(table: pd.DataFrame, headers: Sequence[str]) -> np.ndarray | None:
    columns = find_columns(table, headers)
    if not columns:
        return None
    values = _numbers(columns[0])
    if len(outside := values[(values < 0) | (values > 1)]):
        raise InputError(f"The column {columns[0].name!r} holds {examples(outside, 3)}; p-values lie within 0..1.")
    return values


def _numbers(column: pd.Series) -> np.ndarray:
    values = pd.to_numeric(column, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    unread = column[np.isnan(values)].dropna().astype(str)
    if len(texts := unread[~unread.str.strip().str.lower().isin(_MISSING)]):
        raise InputError(f"The column {column.name!r} holds {examples(texts.unique(), 3)}, where numbers belong.")
    return values
