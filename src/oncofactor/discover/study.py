"""What a study is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from oncofactor.biomarkers.enrichment.regulators import DRAWS
from oncofactor.biomarkers.genes import GeneNames, fetched_names


@dataclass(frozen=True, repr=False)
class Cohort:
    """Patients of one cancer type. `survival` holds arguments of `analyse_survival`, such as `time` and `event`.

    With no `survival`, the cohort gives correlations only. `where`, `patient` and `probes` are as for that function.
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
    """CRISPR gene effects with DepMap's Model table, or a summary for each gene, as for `classify_dependencies`."""

    name: str
    effects: pd.DataFrame
    models: pd.DataFrame | None = None


@dataclass(frozen=True, repr=False)
class Knockout:
    """A competition assay in cell lines of one cancer type, as for `analyse_competition`."""

    name: str
    cancer_type: str
    assay: pd.DataFrame
    control: Sequence[str] | None = None


@dataclass(frozen=True, repr=False)
class Study:
    """Everything that `discover_biomarkers` uses.

    `modules` holds further arguments of `fit_modules`. `gene_sets` and `network` are as for `find_pathways` and
    `find_regulators`. `sample_types` has the blocks' samples in its index and their cancer types, at any levels of
    detail, in its columns; `type_groups` joins several of those under one name. Each module gets up to `candidates`
    direct regulators, half as many from causal networks, and `genes`.
    """

    blocks: Mapping[str, pd.DataFrame]
    k: int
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
