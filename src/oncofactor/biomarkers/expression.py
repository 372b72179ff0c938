"""The genes that were asked for, out of an expression table in either orientation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.biomarkers.genes import GeneNames
from oncofactor.errors import InputError, examples, option
from oncofactor.notes import logger
from oncofactor.tables.columns import listed, source_of
from oncofactor.tables.features import only_measurements
from oncofactor.tables.numbers import as_numbers
from oncofactor.tables.orientation import PROBE, Certainty, orient
from oncofactor.tables.samples import sample_keys

log = logger(__name__)

_FEWEST_GENES_IN_A_LIBRARY = 1000
_UNEVEN_DEPTH = 1.5


@dataclass(frozen=True)
class Expression:
    """`values` (genes, samples), with the row of the table that each gene came from and the genes not found."""

    values: NDArray[np.float64]
    genes: list[str]
    features: list[str]
    absent: list[str]


def genes_in_rows(
    table: pd.DataFrame,
    clinical: pd.DataFrame | None,
    genes: Sequence[str],
    probes: pd.Series | None,
    names: GeneNames,
) -> pd.DataFrame:
    """The table as genes by samples, told from where the clinical table's samples are, or else the `genes`."""
    if not table.size:
        raise InputError("The expression table holds no values.")
    if isinstance(table.index, pd.RangeIndex) and not pd.api.types.is_numeric_dtype(table.iloc[:, 0]):
        table = table.set_index(table.columns[0])
    wanted = {symbol.upper() for symbol in names.symbols(genes)}
    transposed, certainty = orient(
        table,
        samples=None if clinical is None else lambda axis: sample_keys(axis, clinical)[1],
        features=lambda axis: _count_genes(axis, wanted, probes, names),
    )
    if certainty < Certainty.CERTAIN and _count_genes(table.columns, wanted, probes, names):
        raise InputError("The rows and the columns of the expression table have the same names. Rename the samples.")
    if certainty <= Certainty.SAMPLE_HEADING:
        transposed = table.shape[0] >= table.shape[1]
    table = only_measurements(table, source_of(table), transposed=transposed)
    return _at_one_depth(table if transposed else table.T)


def pick_genes(
    table: pd.DataFrame,
    samples: NDArray[np.int64],
    genes: Sequence[str] | None,
    probes: pd.Series | None,
    names: GeneNames,
    *,
    missing_ok: bool = False,
) -> Expression:
    """The `genes` (None: all) of a table of genes by samples, in the columns at the positions `samples`.

    Of several rows for one gene, the one under its approved symbol or with a probe of its own is taken, and among
    those the one with the highest mean. A gene that is asked for keeps the name it was asked by.
    """
    features = [str(feature) for feature in table.index.tolist()]
    rows = _rows_by_gene(features, probes, names)
    if genes is None:
        chosen = rows
        if not rows:
            raise InputError(
                f"None of the probes ({examples(features, 3)}) is in the probe map. Use the platform's own."
            )
    else:
        chosen = _look_up(genes, rows, features, names)
    absent = [gene for gene in genes or () if gene not in chosen]
    if absent:
        message = f"Not in {source_of(table, 'the table')}, which has {examples(features, 3)}: {examples(absent, 10)}."
        if not chosen and not missing_ok:
            raise InputError(f"{message} {_remedy(features, probes, names)}")
        log.warning("%s %s", message, _remedy(features, probes, names))
    best = {gene: candidates[0] for gene, candidates in chosen.items()}
    if several := {gene: candidates for gene, candidates in chosen.items() if len(candidates) > 1}:
        log.info("For genes with several rows or probes (%s), the highest on average is used.", examples(several))
        rivals = [row for candidates in several.values() for row in candidates]
        means = pd.DataFrame(_numbers(table, rivals, samples)).mean(axis=1).fillna(-np.inf)
        mean_of = dict(zip(rivals, means.tolist(), strict=True))
        best |= {gene: max(own, key=lambda row: (mean_of[row], features[row])) for gene, own in several.items()}
    taken = list(best.values())
    return Expression(_numbers(table, taken, samples), list(best), [features[row] for row in taken], absent)


def _at_one_depth(table: pd.DataFrame) -> pd.DataFrame:
    """Raw counts rise and fall together with sequencing depth, which would make every pair of genes correlate."""
    if len(table) < _FEWEST_GENES_IN_A_LIBRARY or any(kind.kind not in "iuf" for kind in set(table.dtypes)):
        return table
    for some in (table.iloc[:200], table):
        values = some.to_numpy(np.float64, na_value=np.nan)
        if not ((values >= 0) & (values == np.rint(values))).all():
            return table
    totals = values.sum(axis=0)
    if values.max() <= 100 or totals.max() <= _UNEVEN_DEPTH * totals[totals > 0].min():
        return table
    log.info("%s holds raw counts, which are scaled to the median library size.", source_of(table))
    return table * (np.median(totals[totals > 0]) / np.where(totals > 0, totals, np.nan))


def _count_genes(axis: pd.Index, wanted: set[str], probes: pd.Series | None, names: GeneNames) -> int:
    found = len(wanted.intersection(symbol.upper() for symbol in names.symbols(axis)))
    return found + (0 if probes is None else int(axis.astype(str).isin(probes.index.astype(str)).sum()))


def _rows_by_gene(features: list[str], probes: pd.Series | None, names: GeneNames) -> dict[str, list[int]]:
    if probes is None:
        pairs = [(row, feature, False) for row, feature in enumerate(features)]
    else:
        known = probes.dropna()
        targets = dict(zip(map(str, known.index.tolist()), map(str, known.tolist()), strict=True))
        split = [listed(targets.get(feature, "").replace("///", ",")) for feature in features]
        pairs = [(row, gene, len(genes) > 1) for row, genes in enumerate(split) for gene in genes if gene != "---"]
    rows: dict[str, list[int]] = {}
    ranks: dict[str, tuple[bool, bool]] = {}
    for (row, name, shared), symbol in zip(pairs, names.symbols(name for _, name, _ in pairs), strict=True):
        rank = (shared, name != symbol)
        if symbol not in ranks or rank < ranks[symbol]:
            ranks[symbol], rows[symbol] = rank, [row]
        elif rank == ranks[symbol]:
            rows[symbol].append(row)
    return rows


def _look_up(
    genes: Sequence[str], rows: dict[str, list[int]], features: list[str], names: GeneNames
) -> dict[str, list[int]]:
    as_written: dict[str, list[int]] = {}
    for row, feature in enumerate(features):
        as_written.setdefault(feature, []).append(row)
    any_case = {symbol.upper(): candidates for symbol, candidates in rows.items()}
    found = {
        gene: as_written.get(gene) or rows.get(symbol) or any_case.get(symbol.upper())
        for gene, symbol in zip(genes, names.symbols(genes), strict=True)
    }
    return {gene: candidates for gene, candidates in found.items() if candidates}


def _remedy(features: list[str], probes: pd.Series | None, names: GeneNames) -> str:
    if probes is not None:
        return "No probe in it is mapped to them; check that the probe map is the platform's own."
    if any(PROBE.fullmatch(feature) for feature in features[:100]):
        return f"Its rows are probes: give the platform's probe map with {option('--probes')}."
    return f"Check the spelling. {names.remedy}"


def _numbers(table: pd.DataFrame, rows: list[int], samples: NDArray[np.int64]) -> NDArray[np.float64]:
    """The chosen cells, in one copy where the table holds only floats."""
    if set(table.dtypes) == {np.dtype(np.float64)}:
        values = table.to_numpy()[np.ix_(np.array(rows, dtype=np.int64), samples)]
    else:
        cells = table.iloc[rows, samples]
        try:
            values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
        except (ValueError, TypeError):
            values = np.column_stack([as_numbers(column) for _, column in cells.items()])
    if len(infinite := np.argwhere(np.isinf(values))):
        row, column = infinite[0]
        raise InputError(
            f"{table.index[rows[row]]!r} is infinite in {table.columns[samples[column]]!r}. "
            "Add a pseudocount before taking logarithms, or leave the cell empty."
        )
    return np.ascontiguousarray(values)
