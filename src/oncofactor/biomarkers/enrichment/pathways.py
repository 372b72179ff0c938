"""Over-representation of gene sets in queries."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from oncofactor.biomarkers.enrichment.activation import activation, bias, states
from oncofactor.biomarkers.enrichment.queries import make_queries
from oncofactor.biomarkers.enrichment.result import EnrichmentResult, no_tests
from oncofactor.biomarkers.enrichment.universe import MatchedQueries, join_labels, match_queries, translate
from oncofactor.biomarkers.genes import GeneNames, fetched_names
from oncofactor.errors import InputError, option
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.stats.fdr import fdr
from oncofactor.stats.overlap import fisher_p
from oncofactor.tables.knowledge.cells import count_outcomes, join_records

log = logger(__name__)

GeneSets = Mapping[str, Iterable[object]]

MIN_SIZE = 3
COLUMNS = ("query", "pathway", "overlap", "p", "q", "z", "state", "z_raw", "size", "enrichment", "collection", "genes")


@dataclass(frozen=True, repr=False, eq=False)
class PathwayResult(EnrichmentResult, report="pathway_report"):
    """The result of `find_pathways`.

    Attributes
    ----------
    table : DataFrame
        Every test, best first within a query.
    queries : DataFrame
        How many genes each query has, and how many were tested.
    matched : MatchedQueries
        The queries in approved symbols.
    records : DataFrame
        What became of the rows of each input.
    """

    subject: ClassVar[str] = "pathway"


@noted
def find_pathways(
    genes: Any,
    sets: GeneSets | Mapping[str, GeneSets],
    *,
    universe: Iterable[object] | None = None,
    names: GeneNames | None = None,
    min_size: int = MIN_SIZE,
) -> PathwayResult:
    """Test each gene set for over-representation in each query, against the measured genes.

    `genes` and `universe` are as for `make_queries`; with no universe, the genes of all the sets stand in for it.
    `sets` maps pathway names to genes, or the names of collections to such mappings. Sets with fewer than `min_size`
    genes in the universe are not tested. The FDR is taken within a query.
    """
    names = names or fetched_names()
    labels, rows, symbols, knowledge = translate_sets(sets, names)
    matched = match_queries(make_queries(genes, universe=universe), knowledge, names)
    tested = matched.measured if matched.measured is not None else pd.Index(sorted(set(symbols)), dtype=object)
    if matched.measured is None:
        log.info("No measured genes were given, so the universe is the %d genes of the sets.", len(tested))
    columns = tested.get_indexer(symbols)
    rows, columns = np.divmod(np.sort(pd.unique((rows * len(tested) + columns)[columns >= 0])), len(tested))
    is_kept = np.bincount(rows, minlength=len(labels)) >= max(min_size, 1)
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        raise InputError(f"No gene set has {min_size} measured genes. Lower {option('--min-size')}. {names.remedy}")
    tests = len(kept) * len(matched.names)
    plan("Testing pathways", seconds=tests * 2e-6, memory=tests * 400)
    account, records = matched.account(tested), join_records([matched.records, *_records(labels, is_kept, min_size)])
    active = np.flatnonzero(account["tested"])
    if not len(active):
        return PathwayResult(no_tests(COLUMNS), account, matched, records)
    entries = (np.cumsum(is_kept) - 1)[rows[is_kept[rows]]], columns[is_kept[rows]]
    table = _test(entries, matched, active, labels.iloc[kept], tested)
    table.insert(0, "query", account["query"].array.take(np.repeat(active, len(kept))))
    return PathwayResult(table, account, matched, records)


def _records(labels: pd.DataFrame, is_kept: np.ndarray, min_size: int) -> Iterator[pd.DataFrame]:
    for source, rows in labels.groupby("collection", sort=False).indices.items():
        reasons = {f"under {min_size} measured genes": ~is_kept[rows]}
        yield count_outcomes(source or "gene sets", len(rows), reasons)[1]


def translate_sets(
    sets: Mapping[str, Any], names: GeneNames
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray, dict[str, list[str]]]:
    """The sets' labels; the set and the symbol of every entry; and each collection's distinct symbols."""
    nested = bool(sets) and all(isinstance(collection, Mapping) for collection in sets.values())
    labels, symbols, knowledge = [], [], {}
    sizes: list[int] = []
    for source, collection in (sets if nested else {"the gene sets": sets}).items():
        if texts := [name for name, genes in collection.items() if isinstance(genes, str)]:
            raise InputError(f"The set {texts[0]!r} is one text. Give a list of genes for each set.")
        lists = [list(genes) for genes in collection.values()]
        written = pd.Series([gene for genes in lists for gene in genes], dtype=object).fillna("")
        if written.empty:
            raise InputError(f"There are no genes in {source}. Give gene sets, such as those of a GMT file.")
        symbols.append(_human_symbols(written, names, source))
        knowledge[source] = pd.unique(symbols[-1]).tolist()
        labels += [(str(pathway), source if nested else "") for pathway in collection]
        sizes.extend(len(genes) for genes in lists)
    table = pd.DataFrame(labels, columns=["pathway", "collection"])
    return table, np.repeat(np.arange(len(sizes)), sizes), np.concatenate(symbols), knowledge


def _human_symbols(written: pd.Series, names: GeneNames, source: str) -> np.ndarray:
    """Reactome writes viral genes in lower case, and HIV's tat is not the human TAT."""
    codes, distinct = pd.factorize(written)
    texts = pd.Series([str(name) for name in distinct], dtype=object)
    is_viral = texts.map(str.islower).to_numpy(dtype=bool)
    return np.where(is_viral & (is_viral.mean() < 0.5), texts, translate(texts, names, source))[codes]


def _count(
    entries: tuple[np.ndarray, np.ndarray], matched: MatchedQueries, active: np.ndarray, universe: pd.Index
) -> Iterator[tuple[Any, ...]]:
    """For each query: its size and bias, and each set's overlap, net direction, signed genes and shared genes."""
    (sets, genes), symbols = entries, pa.array(universe, pa.string())
    queries, columns, *flags = matched.cells(universe)
    for start, stop in np.searchsorted(queries, active[:, None] + [0, 1]):
        members, directions = np.zeros((2, len(universe)), np.int8)
        members[columns[start:stop]], directions[columns[start:stop]] = (flag[start:stop] for flag in flags)
        hits = np.flatnonzero(((members | directions) != 0).take(genes))
        owners, found = sets[hits], genes[hits]
        weights = (members[found], directions[found], np.abs(directions[found]))
        overlap, net, moved = (np.bincount(owners, weight, sets[-1] + 1).astype(int) for weight in weights)
        shared = join_labels(overlap, symbols.take(found[members[found] > 0]))
        yield members.sum(), bias(directions.sum(), np.abs(directions).sum()), overlap, net, moved, shared


def _test(
    entries: tuple[np.ndarray, np.ndarray],
    matched: MatchedQueries,
    active: np.ndarray,
    labels: pd.DataFrame,
    universe: pd.Index,
) -> pd.DataFrame:
    """One row for each `active` query and set, best first within a query. `entries` are sets and genes, in order."""
    *counts, shared = zip(*_count(entries, matched, active, universe), strict=True)
    drawn, query_bias, overlap, net, moved = map(np.vstack, counts)
    size = np.bincount(entries[0])
    p = fisher_p(overlap, size, drawn, len(universe))
    expected = size * drawn / len(universe)
    z, z_raw, _ = activation(net, moved, query_bias)
    alphabetical = np.argsort(labels["pathway"].to_numpy(dtype=object), kind="stable")
    order = alphabetical[np.argsort(p[:, alphabetical], axis=1, kind="stable")]
    rows = (order + p.shape[1] * np.arange(len(p))[:, None]).ravel()
    return pd.DataFrame(
        {
            "pathway": labels["pathway"].array.take(order.ravel()),
            "overlap": overlap.ravel()[rows],
            "p": p.ravel()[rows],
            "q": np.concatenate([fdr(row) for row in p])[rows],
            "z": z.ravel()[rows],
            "state": states(z.ravel()[rows], moved.ravel()[rows]).to_pandas(),
            "z_raw": z_raw.ravel()[rows],
            "size": size[order.ravel()],
            "enrichment": (overlap / expected).ravel()[rows],
            "collection": labels["collection"].array.take(order.ravel()),
            "genes": pa.concat_arrays(shared).take(rows).to_pandas(),
        }
    )
