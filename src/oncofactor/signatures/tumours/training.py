"""Make a tumour model from a labelled cohort."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward

from oncofactor.errors import InputError
from oncofactor.notes import noted
from oncofactor.results import Result
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.signatures.channels import SBS96, mutation_type_table
from oncofactor.signatures.tumours.artefacts import WHOLE
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.dictionary import FEWEST_MUTATIONS, capped_spectra, learn_signatures
from oncofactor.signatures.tumours.model import STATUSES, Rule, TumourModel
from oncofactor.signatures.tumours.network_weights import learn_dilution, learn_screen
from oncofactor.signatures.tumours.structure_weights import learn_structure
from oncofactor.signatures.tumours.views import make_views
from oncofactor.signatures.tumours.weights import learn_panels, learn_readings
from oncofactor.solvers.supervised.fit import shares

RULES = {
    "MMRd": Rule(0.5, 0.35, (2 / 3, 2 / 3), few=500, fewest=(5, 50), in_pole=0.004, pole_burden=0.5, diluted=(1, 0.3)),
    "HRd": Rule(0.65, 0.35, (0.05, 0.35), few=500, fewest=(80, 80), diluted=(0.05, 0.55)),
}

_TUMOURS_PER_REFERENCE = {True: 4, False: 15}
_FEWEST_OF_A_STATE = 10


@dataclass(frozen=True, repr=False, eq=False)
class TumourTraining(Result, report="tumour_model_report"):
    """A tumour model, and the tumours that it was made from with their labels.

    Attributes
    ----------
    model : TumourModel
        For `predict_tumours`.
    samples : DataFrame
        The source, tissue and labels of each training tumour but the panels.
    """

    model: TumourModel
    samples: pd.DataFrame

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "signature_summary": self.model.meanings,
            "signatures": mutation_type_table(self.model.signatures),
            "weights": self.model.weights.rename_axis("term"),
            "training_samples": self.samples,
        }

    def attachments(self) -> dict[str, object]:
        return {"model.npz": self.model}

    def headline(self) -> dict[str, Any]:
        return {
            "n_tumours": len(self.samples),
            "n_signatures": len(self.model.signatures),
            "deficient": {status: int((self.samples[status] == 1).sum()) for status in STATUSES},
            "proficient": {status: int((self.samples[status] == 0).sum()) for status in STATUSES},
            "credits": self.model.credits,
        }

    def describe(self) -> str:
        deficient = " and ".join(f"{count} {status}" for status, count in self.headline()["deficient"].items())
        return (
            f"Made a model of {len(self.model.signatures)} signatures from {len(self.samples):,} tumours ({deficient})."
        )


@noted
def build_tumour_model(
    cohort: TumourCohort, *, hold_out: Collection[str] = (), n_restarts: int = 4, seed: int = 0
) -> TumourTraining:
    """Learn signatures, references and weights.

    Parameters
    ----------
    cohort : TumourCohort
        From `oncofactor.io.read_tumour_cohort`.
    hold_out : collection of str
        Tissues that get no part in any step, for validation.
    n_restarts : int
        Of each extraction.
    seed : int
        For the extractions and the simulated views of each tumour.

    Returns
    -------
    TumourTraining
    """
    cohort, rng = cohort.for_training(hold_out), np.random.default_rng(seed)
    sequenced = cohort.take(cohort.counts.any(axis=1))
    core = sequenced.take(sequenced.samples["weight"] == 1)
    for status in STATUSES:
        if min((core.samples[status] == state).sum() for state in (0, 1)) < _FEWEST_OF_A_STATE:
            raise InputError(
                f"Too few tumours with or without {status} are left to learn from. Hold out fewer tissues."
            )
    with single_threaded_blas:
        model = _learn_small_variants(sequenced, learn_signatures(core, n_restarts, seed), rng)
        panel_weights, panel_mimics = learn_panels(sequenced, rng)
        structure_weights = learn_structure(cohort.with_structure(), model, np.random.default_rng(seed))
        dilution = learn_dilution(sequenced, model, rng)
    model = replace(
        model,
        dilution=dilution,
        panel_weights=panel_weights,
        panel_mimics=panel_mimics,
        structure_weights=structure_weights,
        panel_genes=cohort.panel_genes,
    )
    return TumourTraining(model, cohort.samples)


def _learn_small_variants(
    cohort: TumourCohort, dictionary: tuple[pd.DataFrame, pd.DataFrame], rng: np.random.Generator
) -> TumourModel:
    samples, references = cohort.samples, _pool_references(cohort)
    repeated = samples["weight"].eq(1) | samples[list(STATUSES)].eq(1).any(axis=1)
    views = make_views(cohort.tumours(), repeated.to_numpy(), rng)
    screen = learn_screen(views, int(rng.integers(2**31)))
    readings, baseline = learn_readings(views, samples, screen, dictionary, references)
    return TumourModel(
        *dictionary, *references, *readings.pop(WHOLE), baseline, cohort.credits, RULES, screen, readings
    )


def _pool_references(cohort: TumourCohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`TumourModel.references` and their labels: small clusters of tumours that share a tissue, assay and labels."""
    spectra = capped_spectra(cohort)
    states = cohort.samples[list(STATUSES)]
    fewest = np.where(cohort.samples["weight"].eq(1) | states.eq(1).any(axis=1), FEWEST_MUTATIONS, 2 * FEWEST_MUTATIONS)
    usable = (spectra.sum(axis=1) >= fewest) & states.notna().any(axis=1)
    samples, spectra = cohort.samples[usable], spectra[usable]
    pooled, labels = [], []
    for rows in samples.fillna(dict.fromkeys(STATUSES, -1)).groupby(["tissue", "assay", *STATUSES]).indices.values():
        label = samples.iloc[rows[0]][["tissue", *STATUSES]].to_dict()
        count = -(-len(rows) // _TUMOURS_PER_REFERENCE[any(label[status] == 1 for status in STATUSES)])
        clusters = (
            fcluster(ward(np.sqrt(shares(spectra[rows]))), count, "maxclust") if count > 1 else np.ones(len(rows))
        )
        for cluster in np.unique(clusters):
            pooled.append(spectra[rows][clusters == cluster].sum(axis=0) + 0.5)
            labels.append(label | {"size": int((clusters == cluster).sum())})
    return pd.DataFrame(shares(pooled).astype(np.float32), columns=list(SBS96)), pd.DataFrame(labels)
