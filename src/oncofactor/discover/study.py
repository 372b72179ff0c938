"""What a study is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from oncofactor.biomarkers.enrichment.regulators import DRAWS
from oncofactor.biomarkers.genes import GeneNames, fetched_names


@dataclass(frozen=True, repr=False)
class Cohort:
    """Patients of one cancer type.

    Parameters
    ----------
    name, cancer_type : str
        The cohort counts for the candidates of modules of that type.
    expression, clinical : DataFrame
        As for `analyse_survival`.
    survival : dict
        Its arguments `time`, `event` and the like. With none, the cohort gives correlations and module scores only.
    where, patient, probes
        As for `analyse_survival`.
    """

    name: str
    cancer_type: str
    expression: pd.DataFrame
    clinical: pd.DataFrame | None = None
    survival: Mapping[str, Any] = field(default_factory=dict)
    where: Mapping[str, Any] | None = None
    patient: str | None = None
    probes: pd.Series | None = None


@dataclass(frozen=True, repr=False)
class Screen:
    """CRISPR gene effects with DepMap's Model table, or a summary for each gene.

    Parameters
    ----------
    name : str
        For the tables and the report.
    effects, models : DataFrame
        As for `classify_dependencies`.
    """

    name: str
    effects: pd.DataFrame
    models: pd.DataFrame | None = None


@dataclass(frozen=True, repr=False)
class Knockout:
    """A competition assay in cell lines of one cancer type.

    Parameters
    ----------
    name, cancer_type : str
        The assay counts for the candidates of modules of that type.
    assay, control
        As for `analyse_competition`.
    """

    name: str
    cancer_type: str
    assay: pd.DataFrame
    control: Sequence[str] | None = None


@dataclass(frozen=True, repr=False)
class Study:
    """Everything that `discover_biomarkers` uses.

    Parameters
    ----------
    blocks, k
        As for `fit_modules`.
    network, gene_sets
        As for `find_regulators` and `find_pathways`.
    title : str
        Of the report.
    modules : dict
        Further arguments of `fit_modules`.
    expression_block : str, optional
        The block of gene expression, if its name does not say.
    sample_types : DataFrame, optional
        The blocks' samples by their cancer types, at any levels of detail.
    type_groups : dict
        New types, each of which joins several of those.
    names : GeneNames
        By default those of the fetched HGNC table, if there is one.
    depth, draws : int
        As for `find_regulators`.
    candidates : int
        The most direct regulators to examine in a module. Half as many are added from causal networks.
    genes : list of str
        Genes to examine in every module.
    cohorts, screens, knockouts : list
        Of `Cohort`, `Screen` and `Knockout`.
    """

    blocks: Mapping[str, pd.DataFrame]
    k: int | None
    network: Any
    gene_sets: Mapping[str, Any] = field(default_factory=dict)
    title: str = "Biomarker discovery"
    modules: Mapping[str, Any] = field(default_factory=dict)
    expression_block: str | None = None
    sample_types: pd.DataFrame | None = None
    type_groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    names: GeneNames = field(default_factory=fetched_names)
    depth: int = 3
    draws: int = DRAWS
    candidates: int = 10
    genes: Sequence[str] = ()
    cohorts: Sequence[Cohort] = ()
    screens: Sequence[Screen] = ()
    knockouts: Sequence[Knockout] = ()
