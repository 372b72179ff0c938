"""Upstream regulators of queries, direct or through causal networks."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from oncofactor.arrays import Floats, Integers
from oncofactor.biomarkers.enrichment.activation import activation, bias, states
from oncofactor.biomarkers.enrichment.causal import CausalTest, Hypotheses, make_hypotheses
from oncofactor.biomarkers.enrichment.networks import Network, make_network
from oncofactor.biomarkers.enrichment.queries import make_queries
from oncofactor.biomarkers.enrichment.regulons import (
    Regulons,
    make_regulons,
    query_matrices,
    row_labels,
    target_edges,
    target_genes,
)
from oncofactor.biomarkers.enrichment.result import no_tests
from oncofactor.biomarkers.enrichment.subnetworks import (
    NetworkResult,
    Subnetwork,
    extract_subnetwork,
    find_edges,
    leading_subnetworks,
)
from oncofactor.biomarkers.enrichment.universe import COEXPRESSED_DRAWS, MatchedQueries, match_queries
from oncofactor.biomarkers.enrichment.weights import direction_weight, own_gene_weight, size_weight
from oncofactor.biomarkers.genes import GeneNames, fetched_names
from oncofactor.errors import InputError, option
from oncofactor.notes import logger, noted
from oncofactor.runtime.limits import plan
from oncofactor.runtime.runner import run_parallel
from oncofactor.stats.coexpression import CorrelatedDraws
from oncofactor.stats.fdr import fdr
from oncofactor.stats.overlap import SMALLEST_P, fisher_p, overdispersed_p
from oncofactor.tables.accounts import join_records
from oncofactor.tables.columns import listed
from oncofactor.tables.knowledge.networks import INTERACTION, SIGNALLING

log = logger(__name__)

DRAWS = 10_000
QUERIES_AT_ONCE = 40
QUERIES_DRAWN = 3
COLUMNS = (
    *("query", "regulator", "depth", "p", "q", "z", "state", "z_raw", "overlap", "targets"),
    *("p_overlap", "p_hub", "in_query", "via", "genes"),
)


@dataclass(frozen=True, repr=False, eq=False)
class RegulatorResult(NetworkResult, report="regulator_report"):
    """The result of `find_regulators`.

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
    network : Network
        In the same approved symbols as the tables.
    names : GeneNames
        What translated them.
    around : tuple of str
        The genes whose sub-networks were asked for.
    """

    subject: ClassVar[str] = "regulator"

    around: tuple[str, ...] = ()

    @cached_property
    def subnetworks(self) -> list[Subnetwork]:
        """Those of the genes in `around`, or else of the best regulator of the three most significant queries."""
        return [extract_subnetwork(self, gene) for gene in self.around] or leading_subnetworks(self, QUERIES_DRAWN)

    def attachments(self) -> dict[str, object]:
        return {subnetwork.file_name: subnetwork for subnetwork in self.subnetworks}


@noted
def find_regulators(
    genes: Any,
    network: Any,
    *,
    depth: int = 1,
    universe: Iterable[object] | None = None,
    names: GeneNames | None = None,
    min_targets: int = 1,
    draws: int = DRAWS,
    seed: int = 0,
    around: str | Iterable[str] = (),
) -> RegulatorResult:
    """Test every regulator of `network` as a cause of each query.

    Parameters
    ----------
    genes, universe
        As for `make_queries`.
    network : Network, or tables as for `make_network`
        The regulators and their targets.
    depth : int
        At 2 or 3, genes one or two signalling steps upstream of the regulators are tested too.
    names : GeneNames, optional
        By default those of the fetched HGNC table, if there is one.
    min_targets : int
        The fewest measured targets of a regulator that is tested.
    draws, seed : int
        The number of random queries at depth 2 and 3, and the seed of all random queries.
    around : list of str
        Genes whose sub-networks are drawn and saved; by default the best regulators'.

    Returns
    -------
    RegulatorResult
        Its `p`, the ranking, joins the hub-corrected `p_hub` with whether the targets move together, how many are known
        and whether the regulator's own gene is in the query. The FDR is taken within a query and depth.
    """
    check_depth(depth, draws)
    names = names or fetched_names()
    network = make_network(network).translated(names)
    drawn = tuple(dict.fromkeys(find_edges(network, gene, names)[0] for gene in listed(around)))
    edges = target_edges(network)
    matched = match_queries(make_queries(genes, universe=universe), target_genes(edges), names)
    regulons = make_regulons(edges, matched, min_targets)
    account, records = matched.account(regulons.genes), join_records([matched.records, network.records])
    active = np.flatnonzero(account["tested"])
    if not len(active):
        return RegulatorResult(no_tests(COLUMNS), account, matched, records, network, names, drawn)
    hypotheses = make_hypotheses(_path_edges(network, edges), regulons.regulators, depth) if depth > 1 else None
    roots = len(regulons.regulators) + (len(hypotheses.roots) if hypotheses else 0)
    seconds = len(active) * 0.004 + (depth > 1) * draws * 2e-7 * account["tested"].sum()
    plan("Testing regulators", seconds=seconds, memory=len(active) * roots * 600 + 2e8)
    tests = _Tests(regulons, hypotheses, matched, draws, seed)
    parts = run_parallel(tests.run, active.tolist(), label="queries" if depth > 1 else None)
    table = pd.DataFrame({column: _concatenate([part[column] for part in parts]) for column in COLUMNS}, copy=False)
    return RegulatorResult(table, account, matched, records, network, names, drawn)


def check_depth(depth: int, draws: int) -> None:
    """Refuse a depth or a number of draws that `find_regulators` cannot use."""
    if depth not in (1, 2, 3) or draws < 1:
        raise InputError(f"The depth must be 1, 2 or 3 and the draws at least 1, not {depth} and {draws}.")


def _path_edges(network: Network, targets: pd.DataFrame) -> pd.DataFrame:
    """The edges that lead from a root to the regulators: those of signalling, or else the regulators' own."""
    if len(edges := network.of_kind(SIGNALLING)):
        return edges
    if (targets["kind"] == INTERACTION).any() or not targets["weight"].any():
        raise InputError(
            f"Causal networks need signed, directed edges. Add SIGNOR or OmniPath, or use {option('--depth 1')}."
        )
    log.info("The network has no signalling edges, so causal paths follow regulators that transcribe each other.")
    return targets


class _Tests:
    """Every test of one query at a time."""

    def __init__(
        self, regulons: Regulons, hypotheses: Hypotheses | None, matched: MatchedQueries, draws: int, seed: int
    ) -> None:
        if hypotheses is not None and not len(hypotheses.roots):
            log.warning("No signed path leads to a regulator, so there are no causal networks.")
            hypotheses = None
        self._regulons, self._hypotheses, self._draws, self._seed = regulons, hypotheses, draws, seed
        self._matched = matched
        self._members, self._directions = query_matrices(matched, regulons.genes)
        self._by_gene, self._symbols = regulons.links.T.tocsr(), pa.array(regulons.genes, pa.string())
        self._direct = run_parallel(self._test_directly, range(0, len(matched.names), QUERIES_AT_ONCE))
        self.roots, self._depths = regulons.regulators, np.ones(len(regulons.regulators), int)
        if hypotheses is not None:
            self.roots, self._depths = self.roots.append(hypotheses.roots), np.append(self._depths, hypotheses.depths)
        self._families = [self._depths == depth for depth in np.unique(self._depths)]
        self._labels = pa.array(self.roots, pa.string())
        codes, distinct = pd.factorize(self.roots)
        self._in_query = query_matrices(matched, pd.Index(distinct, dtype=object))[0].astype(bool).toarray()[:, codes]
        self._own_strata = np.append(regulons.strata, -1)[regulons.genes.get_indexer(self.roots)]
        self._own_measured = self.roots.isin(self.roots if matched.measured is None else matched.measured)

    def run(self, query: int) -> dict[str, Any]:
        """The columns of the query's rows, best first. Those of text are Arrow arrays."""
        members = self._members.indices[slice(*self._members.indptr[query : query + 2])]
        batch, row = divmod(query, QUERIES_AT_ONCE)
        columns = {name: values[row] for name, values in self._direct[batch].items()}
        columns["strength"] = np.zeros(len(columns["overlap"]))
        correlated = self._matched.correlated(query, self._regulons.genes, members, self._regulons.strata)
        if correlated is not None:
            columns["p_hub"] = np.maximum(columns["p_hub"], self._coexpressed_p(correlated, members, columns))
        genes = row_labels(self._by_gene[members].T.tocsr(), self._symbols.take(members))
        via = pa.repeat("", len(genes))
        if self._hypotheses is not None:
            directions = self._directions[[query]].toarray()[0].astype(float)
            causal = self._causal(self._hypotheses, members, directions, correlated)
            columns = {name: np.concatenate([values, causal[name]]) for name, values in columns.items()}
            genes = pa.concat_arrays([genes, pa.repeat("", len(causal["via"]))])
            via = pa.concat_arrays([via, causal["via"]])
        in_query, families = self._in_query[query], self._families
        weight = columns["weight"] * own_gene_weight(in_query, self._own_chance(members, in_query))
        p = np.where(columns["p_hub"] < 1, np.clip(columns["p_hub"] / weight, SMALLEST_P, 1.0), 1.0)
        q = np.concatenate([fdr(p[family]) for family in families])
        columns |= {"regulator": self._labels, "depth": self._depths, "p": p, "q": q, "in_query": in_query}
        columns |= {"query": pa.repeat(self._matched.names[query], len(p)), "genes": genes, "via": via}
        columns["state"] = states(columns["z"], columns["signed"])
        order = np.lexsort((-columns["strength"], columns["p_hub"], p))
        return {name: columns[name].take(order) for name in COLUMNS}

    def _test_directly(self, start: int) -> dict[str, Any]:
        batch = slice(start, start + QUERIES_AT_ONCE)
        return _direct_columns(self._regulons, self._members[batch], self._directions[batch])

    def _coexpressed_p(self, correlated: CorrelatedDraws, members: Integers, columns: dict[str, Any]) -> Floats:
        expected = self._regulons.null.expected(self._regulons.by_stratum(members))
        drawn = correlated.overlaps(self._by_gene, COEXPRESSED_DRAWS, self._seed)
        return overdispersed_p(columns["overlap"], np.minimum(columns["targets"], len(members)), expected, drawn)

    def _own_chance(self, members: Integers, in_query: np.ndarray) -> Floats:
        """The query's share of the stratum of each root's own gene. Roots that are no target are one stratum."""
        others = self._own_measured & (self._own_strata < 0)
        drawn = np.append(self._regulons.by_stratum(members), in_query[others].sum())
        sizes = np.append(np.bincount(self._regulons.strata), others.sum())
        shares = (drawn + 2 * drawn.sum() / sizes.sum()) / (sizes + 2)  # Shrunk a little, so that none is 0.
        return shares[self._own_strata] * self._own_measured

    def _causal(
        self, hypotheses: Hypotheses, members: Integers, directions: Floats, correlated: CorrelatedDraws | None
    ) -> dict[str, Any]:
        test = CausalTest(self._regulons, hypotheses, members, directions)
        p_hub, strength = test.hub_p(self._draws, self._seed, correlated)
        columns, moved = test.networks()
        return {"p_hub": p_hub, "strength": strength, "weight": np.ones(len(p_hub)), **columns, **moved._asdict()}


def _direct_columns(regulons: Regulons, members: sparse.csr_array, directions: sparse.csr_array) -> dict[str, Any]:
    """The tests at depth 1, as (queries, regulators), from their genes as (queries, genes)."""
    weights, moved = regulons.weights.T.tocsr(), abs(directions)
    overlap, targets = (members @ regulons.links.T).toarray(), np.diff(regulons.links.indptr).astype(int)
    signed, *sums = ((moved @ size).toarray() for size in (abs(weights).sign(), abs(weights), weights * weights))
    chance = bias(directions.sum(axis=1), moved.sum(axis=1))[:, None] * regulons.sign_bias
    drawn = np.array([regulons.by_stratum(genes) for genes in np.split(members.indices, members.indptr[1:-1])])
    return {
        "overlap": overlap,
        "p_hub": regulons.null.mid_p(drawn, overlap),
        "targets": np.broadcast_to(targets, overlap.shape),
        "p_overlap": fisher_p(overlap, targets, members.sum(axis=1)[:, None], len(regulons.genes)),
        "weight": direction_weight(members * directions, weights.sign(), regulons.sign_bias) * size_weight(targets),
        **activation((directions @ weights).toarray(), signed, chance, (sums[0], sums[1]))._asdict(),
    }


def _concatenate(parts: list[Any]) -> Any:
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else pa.chunked_array(parts).to_pandas()
