"""Test every gene against every signature, and again without the other genes of the signature's pathway."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.exposures.adjusted import Confounders, adjusted_test
from oncofactor.signatures.exposures.genotypes import Genotypes, pathway_of
from oncofactor.signatures.exposures.mann_whitney import mann_whitney
from oncofactor.stats.fdr import fdr

_REPEATED = ["n_mutated", "n_wild_type", "auc", "p", "q"]


@dataclass(frozen=True)
class GeneTests:
    """The tests of one cohort: the paper's, or the adjusted ones if there are `confounders`."""

    genotypes: Genotypes
    confounders: Confounders | None
    alternative: str

    def run(self, shares: pd.DataFrame, members: dict[str, set[str]], pathways: Mapping[str, str]) -> pd.DataFrame:
        """A row for each signature and gene, best first. `pathways` has those of the signatures that were given one."""
        genes = self.genotypes.genes
        tables = self._tables(shares, np.zeros(len(genes), dtype=bool))
        orders = {name: np.lexsort((-(table["auc"] - 0.5).abs(), table["p"])) for name, table in tables.items()}
        leaders = {name: next(iter(genes[order[:1]]), "") for name, order in orders.items()}
        excluded = pd.Series({name: pathways.get(name, pathway_of(name, leaders[name], members)) for name in tables})
        again: dict[str, pd.DataFrame] = {}
        for pathway in set(excluded) - {""}:
            again |= self._tables(shares[excluded.index[excluded == pathway]], genes.isin(members[pathway]))
        parts = []
        for name, table in sorted(tables.items(), key=lambda pair: pair[1]["p"].fillna(2).min()):
            alone = (again[name][_REPEATED] if name in again else table[_REPEATED] * np.nan).add_suffix("_alone")
            named = pd.DataFrame({"signature": name, "gene": genes})
            parts.append(
                pd.concat([named, table.assign(pathway_excluded=excluded[name]), alone], axis=1).iloc[orders[name]]
            )
        return pd.concat(parts, ignore_index=True)

    def _tables(self, shares: pd.DataFrame, in_pathway: Flags) -> dict[str, pd.DataFrame]:
        """Test each gene among the tumours whose status is known and that have no other mutation `in_pathway`."""
        values, mutated, unknown = shares.to_numpy(), self.genotypes.mutated, self.genotypes.unknown
        hits = in_pathway.astype(np.float64) @ mutated
        columns = self._among(values, mutated, hits == 0)
        alike: dict[object, list[int]] = {}  # The genes of one panel lack the same tumours, and are tested together.
        for gene in np.flatnonzero(in_pathway | (np.diff(unknown.indptr) > 0)).tolist():
            lacking = unknown.indices[unknown.indptr[gene] : unknown.indptr[gene + 1]]
            alike.setdefault(gene if in_pathway[gene] else lacking.tobytes(), []).append(gene)
        for genes in alike.values():
            kept = (hits == in_pathway[genes[0]] * mutated[genes[:1]].toarray()[0]) & ~unknown[genes[:1]].toarray()[0]
            for name, figures in self._among(values, mutated[genes], kept).items():
                columns[name][genes] = figures
        tables = {}
        for position, signature in enumerate(shares.columns):
            tables[signature] = table = pd.DataFrame({name: figures[:, position] for name, figures in columns.items()})
            table.insert(list(columns).index("p") + 1, "q", fdr(table["p"]))
        return tables

    def _among(self, shares: Floats, mutated: sparse.csr_array, kept: Flags) -> dict[str, NDArray[Any]]:
        """(genes, signatures) figures."""
        each = [mann_whitney(values, mutated, kept, self.alternative) for values in shares.T]
        columns = {name: np.column_stack([figures[name] for figures in each]) for name in each[0]}
        if self.confounders is None:
            return columns
        effects, p = adjusted_test(shares, mutated, kept, self.confounders, self.alternative)
        p[np.isnan(columns["p"])] = np.nan
        return columns | {"p": p, "effect": effects, "p_unadjusted": columns["p"]}
