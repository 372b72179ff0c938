"""The sources of evidence. Making one checks its input, so that mistakes surface before the modules are fitted."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from oncofactor.biomarkers.enrichment.activation import STATE_Z
from oncofactor.biomarkers.enrichment.universe import POOR_MATCH
from oncofactor.biomarkers.expression import genes_in_rows, pick_genes
from oncofactor.biomarkers.genes import GeneNames
from oncofactor.biomarkers.knockouts.competition import analyse_competition
from oncofactor.biomarkers.knockouts.dependency import classify_dependencies
from oncofactor.biomarkers.patients.correlation import correlate_genes
from oncofactor.biomarkers.patients.survival import SurvivalResult, analyse_survival
from oncofactor.discover import evidence
from oncofactor.discover.evidence import ABSENT, Finding
from oncofactor.discover.study import Cohort, Knockout, Screen
from oncofactor.errors import InputError, examples
from oncofactor.tables.cohort import select_cohort

FEWEST_MODULE_GENES = 5
LARGEST_PANEL = 100  # A cohort with only a few chosen genes need share none with the modules.
_MODULE_SCORE = "module score"


class Source(ABC):
    """One kind of evidence from one data set, for the modules of its `cancer_type`, or for all if that is None."""

    kind: str
    name: str
    cancer_type: str | None = None
    result: Any = None

    @abstractmethod
    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        """A finding for each row of `candidates`, which has `module`, `gene`, `types` and the regulators' columns."""


class NetworkSource(Source):
    """The candidates' own rows of the regulators table."""

    kind, name = "network", "networks"

    def __init__(self, is_calibrated: bool) -> None:
        self._is_calibrated = is_calibrated

    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        return (evidence.judge_network(row, self._is_calibrated) for row in candidates.itertuples())


class CorrelationSource(Source):
    """Whether a candidate goes with the mean z-score of its module's other genes, across patients.

    `values` is genes by patients, and `module_means` has that mean for each module that was examined.
    """

    kind = "correlation"

    def __init__(self, cohort: Cohort, cancer_type: str, names: GeneNames, measured: list[str]) -> None:
        self.name, self.cancer_type, self.cohort = cohort.name, cancer_type, cohort
        self.module_means: dict[str, pd.Series] = {}
        table = genes_in_rows(cohort.expression, cohort.clinical, measured, cohort.probes, names)
        patients = select_cohort(table.columns, cohort.clinical, where=cohort.where, patient=cohort.patient)
        picked = pick_genes(table, patients.positions, None, cohort.probes, names)
        shared = len(set(picked.genes).intersection(measured))
        if len(picked.genes) > LARGEST_PANEL and shared < POOR_MATCH * min(len(picked.genes), len(measured)):
            raise InputError(
                f"only {shared} of its genes ({examples(picked.genes, 3)}) are in the expression block "
                f"({examples(measured, 3)}). If they are probes, name their map under 'probes'. {names.remedy}"
            )
        self.values = pd.DataFrame(picked.values, index=picked.genes, columns=table.columns[patients.positions])
        self.values = self.values[self.values.std(axis=1) > 0]
        self._z = self.values.sub(self.values.mean(axis=1), axis=0).div(self.values.std(axis=1), axis=0)
        self._sums, self._counts = self._z.sum(), self._z.count()

    def mean_of(self, genes: pd.Index) -> pd.Series:
        """Each patient's mean z-score over `genes`, less what the mean over all other genes predicts of it.

        Most genes rise and fall with a sample's quality, so the plain mean would go with almost any candidate.
        """
        own = self._z.loc[genes]
        mean, others = own.mean(), (self._sums - own.sum()) / (self._counts - own.count())
        if len(self._z) - len(genes) < max(len(genes), LARGEST_PANEL):
            return mean
        return mean - others * mean.cov(others) / others.var()

    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        for module, rows in candidates.groupby("module", sort=False):
            genes = self.values.index.intersection(module_genes.get(module, [])).difference(rows["gene"])
            present = self.values.index.intersection(rows["gene"])
            found = {}
            if len(present) and len(genes) >= FEWEST_MODULE_GENES:
                self.module_means[module] = self.mean_of(genes)
                found = self._correlate(present, self.module_means[module])
            for row in rows.itertuples():
                if row.gene in found:
                    yield evidence.judge_correlation(
                        found[row.gene], -1 if row.z <= -STATE_Z and not row.in_module else 1
                    )
                else:
                    yield Finding(
                        ABSENT, "too few of the module's genes measured" if row.gene in present else "not measured"
                    )

    def _correlate(self, candidates: pd.Index, mean: pd.Series) -> dict[str, Any]:
        table = pd.concat([self.values.loc[candidates], mean.to_frame(_MODULE_SCORE).T])
        result = correlate_genes(table, candidates.tolist(), [_MODULE_SCORE], methods="spearman", names=GeneNames())
        return {row.gene: row for row in result.leading().itertuples()}


class SurvivalSource(Source):
    """Survival by each candidate's expression; the FDR is over the candidates of the cohort's type."""

    kind = "survival"

    def __init__(self, cohort: Cohort, cancer_type: str, names: GeneNames, seed: int) -> None:
        self.name, self.cancer_type = cohort.name, cancer_type
        self._cohort, self._names, self._seed = cohort, names, seed
        table = genes_in_rows(cohort.expression, cohort.clinical, (), cohort.probes, names)
        self._measured = set(pick_genes(table, np.arange(1), None, cohort.probes, names).genes)
        self._analyse([min(self._measured)])

    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        genes = sorted(self._measured.intersection(candidates["gene"]))
        self.result = self._analyse(genes) if genes else None
        found = {} if self.result is None else {row.gene: row for row in self.result.tested().itertuples()}
        for gene in candidates["gene"]:
            yield evidence.judge_survival(found[gene]) if gene in found else Finding(ABSENT, "not measured")

    def _analyse(self, genes: list[str]) -> SurvivalResult:
        cohort = self._cohort
        return analyse_survival(
            cohort.expression,
            cohort.clinical,
            genes=genes,
            where=cohort.where,
            patient=cohort.patient,
            probes=cohort.probes,
            names=self._names,
            seed=self._seed,
            **cohort.survival,
        )


class DependencySource(Source):
    """Whether cell lines of the module's type, or all lines, need the candidate; the FDR is over the whole screen.

    `lineages` has the lineage that each finding of selectivity is about, by gene and module.
    """

    kind = "dependency"

    def __init__(self, screen: Screen, names: GeneNames) -> None:
        self.name = screen.name
        self.lineages: dict[tuple[str, str], str] = {}
        self.result = classify_dependencies(screen.effects, screen.models, names=names)
        table = self.result.table
        self.common_essential = set(table.loc[table["call"] == "common-essential", "gene"])

    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        table, selective = self.result.table.dropna(subset="mean_effect"), self.result.selective
        found = {row.gene: row for row in table[table["gene"].isin(candidates["gene"])].itertuples()}
        lineages = dict(list(selective[selective["gene"].isin(list(found))].groupby("gene")))
        for gene, module, types in candidates[["gene", "module", "types"]].itertuples(index=False):
            if gene in lineages:
                self.lineages[gene, module] = evidence.best_lineage(lineages[gene], types)[0]["lineage"]
            if gene in found:
                yield evidence.judge_dependency(found[gene], lineages.get(gene, selective), types)
            else:
                yield Finding(ABSENT, "not screened")


class KnockoutSource(Source):
    """Whether the candidate's guides are outgrown in a competition assay."""

    kind = "knockout"

    def __init__(self, knockout: Knockout, cancer_type: str, names: GeneNames, common_essential: set[str]) -> None:
        self.name, self.cancer_type, self._common_essential = knockout.name, cancer_type, common_essential
        self.result = analyse_competition(knockout.assay, control=knockout.control)
        self.guides = dict(list(self.result.table.groupby(np.array(names.symbols(self.result.table["gene"])))))

    def examine(self, candidates: pd.DataFrame, module_genes: Mapping[str, list[str]]) -> Iterator[Finding]:
        for gene in candidates["gene"]:
            if gene in self.guides:
                yield evidence.judge_knockout(self.guides[gene], gene in self._common_essential)
            else:
                yield Finding(ABSENT, "not knocked out")
