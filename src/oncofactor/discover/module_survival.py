"""Modules as biomarkers: each one's score in a cohort's patients, and whether survival differs with it."""

from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from oncofactor.biomarkers.genes import GeneNames
from oncofactor.biomarkers.patients.survival import SurvivalResult, analyse_survival
from oncofactor.discover.sources import FEWEST_MODULE_GENES, CorrelationSource
from oncofactor.modules.project import project_samples
from oncofactor.modules.result import Modules
from oncofactor.notes import logger, muted

log = logger(__name__)

COLUMNS = (
    *("cohort", "module", "own_type", "genes", "agreement", "cut", "n_low", "n_high"),
    *("hazard_ratio", "hazard_ratio_low", "hazard_ratio_high", "p", "q"),
    *("hazard_ratio_per_sd", "hazard_ratio_per_sd_low", "hazard_ratio_per_sd_high", "cox_p", "cox_q", "untested"),
)


class ModuleSurvival(NamedTuple):
    """A cohort's `scores` (patients by modules), a `table` row for each module, and the `result` of those tested."""

    cohort: str
    scores: pd.DataFrame
    table: pd.DataFrame
    result: SurvivalResult | None


def module_survival(
    modules: Modules,
    block: str,
    module_genes: Mapping[str, list[str]],
    source: CorrelationSource,
    own_type: list[str],
    names: GeneNames,
    seed: int,
) -> ModuleSurvival:
    """Project a cohort's patients into the modules, and test the scores of those with enough measured genes."""
    cohort, values = source.cohort, source.values
    measured = {module: values.index.intersection(genes) for module, genes in module_genes.items()}
    table = pd.DataFrame({"genes": [len(genes) for genes in measured.values()]}, pd.Index(measured, name="module"))
    usable = table.index[table["genes"] >= FEWEST_MODULE_GENES]
    scores = _scores(modules, block, values, names)[usable] if len(usable) else pd.DataFrame()
    varying = scores.columns[scores.std() > 0]
    agreement = {module: scores[module].corr(source.mean_of(measured[module])) for module in varying}
    table["agreement"] = pd.Series(agreement, dtype=float)
    tested, result = varying.tolist(), None
    if tested and cohort.survival:
        with muted():  # The test of single genes has said who is left out.
            options = {"where": cohort.where, "patient": cohort.patient, "seed": seed, **cohort.survival}
            result = analyse_survival(scores[tested].T, cohort.clinical, genes=tested, names=GeneNames(), **options)
        table = table.join(result.table.set_index("gene"))
    table = table.assign(cohort=cohort.name, own_type=table.index.isin(own_type)).reset_index().reindex(columns=COLUMNS)
    reasons = [
        (table["genes"] < FEWEST_MODULE_GENES, "too few of its genes were measured"),
        (table["p"].isna(), "its scores give no two groups" if cohort.survival else "the cohort has no survival"),
    ]
    table["untested"] = pd.Series("", table.index, dtype=object).case_when(reasons)
    table = table.astype({"n_low": "Int64", "n_high": "Int64"})
    table = table.sort_values(["own_type", "p", "module"], ascending=[False, True, True], ignore_index=True)
    return ModuleSurvival(cohort.name, scores, table, result)


def _scores(modules: Modules, block: str, values: pd.DataFrame, names: GeneNames) -> pd.DataFrame:
    """Patients by modules, from genes by patients."""
    features = modules.feature_factors.loc[block].index
    rows = values.index.get_indexer(names.symbols(features))
    patients = values.iloc[rows[rows >= 0]].set_axis(features[rows >= 0]).T
    log.info("Module scores come from %s of the block's %s genes.", f"{patients.shape[1]:,}", f"{len(features):,}")
    with muted():  # It would advise on the other blocks, which a cohort never has.
        return project_samples(modules.model, {block: patients}).sample_factors.astype(float)
