"""Make a tumour model from a labelled cohort."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from scipy.optimize import minimize
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.errors import InputError
from oncofactor.notes import noted
from oncofactor.results import Result
from oncofactor.runtime.runner import single_threaded_blas
from oncofactor.signatures.channels import ID83, SBS96, mutation_type_table
from oncofactor.signatures.tumours import evidence
from oncofactor.signatures.tumours.cohort import CREDITS, TumourCohort
from oncofactor.signatures.tumours.dictionary import FEWEST_MUTATIONS, capped_spectra, learn_signatures
from oncofactor.signatures.tumours.evidence import REPEAT_INDELS, Tumours
from oncofactor.signatures.tumours.fitting import EXOME_SHARE, exome_ratios, fit_tumours
from oncofactor.signatures.tumours.model import BURDEN_TERMS, INDEL_TERMS, STATUSES, TumourModel, substitution_terms
from oncofactor.solvers.supervised.fit import shares

# The share of tumours taken to be deficient before their mutations are seen.
PRIORS = {"MMRd": 0.2, "HRd": 0.1}

_SHARE_RIDGES = {"MMRd": 3.0, "HRd": 1.5}
_RIDGE = 0.1
# More of a deficiency's marks must never lower its probability: a term that would do so is dropped.
_NEVER_NEGATIVE = ("repair_share", *BURDEN_TERMS, "typical_share", "typical_share_reliable", "typical_count")
_TUMOURS_PER_REFERENCE = {True: 4, False: 15}
_EXOME_VIEWS = 4
_FEWEST_OF_A_STATE = 10


@dataclass(frozen=True, repr=False, eq=False)
class TumourTraining(Result, report="tumour_model_report"):
    """A tumour model, and the tumours that it was made from with their labels."""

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

    Args:
        cohort: From `oncofactor.io.read_tumour_cohort`.
        hold_out: Tissues that get no part in any step, for validation.
        n_restarts: Of each extraction.
        seed: For the extractions and for thinning.
    """
    cohort = cohort.for_training(hold_out)
    for status in STATUSES:
        if min((cohort.samples[status] == state).sum() for state in (0, 1)) < _FEWEST_OF_A_STATE:
            raise InputError(
                f"Too few tumours with or without {status} are left to learn from. Hold out fewer tissues."
            )
    with single_threaded_blas:
        signatures, meanings = learn_signatures(cohort, n_restarts, seed)
        references, labels = _pool_references(cohort)
        weights = _learn_weights(cohort, signatures, meanings, references, labels, np.random.default_rng(seed))
    return TumourTraining(TumourModel(signatures, meanings, references, labels, *weights, CREDITS), cohort.samples)


def thin(tumours: Tumours, fractions: Floats, to_exome: Flags, rng: np.random.Generator) -> Tumours:
    """Keep about each tumour's fraction of its mutations. A genome marked in `to_exome` gets an exome's contexts."""
    contexts = np.where((to_exome & ~tumours.exome)[:, None], exome_ratios(), 1)
    totals = tumours.counts.sum(axis=1) + 1e-9
    chances = contexts * (fractions * totals / ((tumours.counts * contexts).sum(axis=1) + 1e-9))[:, None]
    return Tumours(
        _keep(tumours.counts, chances, rng), _keep(tumours.indels, fractions[:, None], rng), to_exome | tumours.exome
    )


def _keep(counts: Floats, chances: Floats, rng: np.random.Generator) -> Floats:
    return rng.binomial(counts.astype(np.int64), np.minimum(chances, 1)).astype(np.float64)


def _views(tumours: Tumours, rng: np.random.Generator) -> Tumours:
    """Every tumour as it is, with fewer calls, and as several exomes, one set after another."""
    n = len(tumours.counts)
    views = [tumours, thin(tumours, np.exp(rng.uniform(-1.5, 0, n)), tumours.exome, rng)]
    for _ in range(_EXOME_VIEWS):
        fractions = np.exp(rng.normal(0, 0.6, n)) * np.where(tumours.exome, 1, EXOME_SHARE)
        views.append(thin(tumours, fractions, np.ones(n, dtype=bool), rng))
    views[1:] = [view._replace(indels=_other_callers(view, rng)) for view in views[1:]]
    return Tumours(*(np.concatenate(parts) for parts in zip(*views, strict=True)))


def _other_callers(tumours: Tumours, rng: np.random.Generator) -> Floats:
    """(n, 83) indels as other pipelines might find them: fewer overall, fewer at repeats or of any length, or false."""
    n = len(tumours.indels)
    long = np.array([channel.startswith("5") for channel in ID83])
    chances = np.exp(
        -rng.exponential(0.4, (n, 1))
        - rng.exponential(1.0, (n, 1)) * REPEAT_INDELS
        - rng.exponential(0.3, (n, 1)) * long
    )
    usual = shares(tumours.indels).sum(axis=0)
    kinds = shares([usual * REPEAT_INDELS, usual * ~REPEAT_INDELS])
    false = rng.exponential(np.where(tumours.exome[:, None], (15, 4), (1500, 40))) * (rng.random((n, 2)) < (0.1, 0.5))
    return _keep(tumours.indels, chances, rng) + rng.poisson(false @ kinds) * tumours.indels.any(axis=1, keepdims=True)


def _pool_references(cohort: TumourCohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`TumourModel.references` and their labels: small clusters of tumours that share a tissue, assay and labels."""
    spectra = capped_spectra(cohort)
    usable = (spectra.sum(axis=1) >= FEWEST_MUTATIONS) & cohort.samples[list(STATUSES)].notna().any(axis=1)
    samples, spectra = cohort.samples[usable], spectra[usable]
    pooled, labels = [], []
    for rows in samples.fillna(-1).groupby(["tissue", "assay", *STATUSES]).indices.values():
        label = samples.iloc[rows[0]][["tissue", *STATUSES]].to_dict()
        count = -(-len(rows) // _TUMOURS_PER_REFERENCE[any(label[status] == 1 for status in STATUSES)])
        clusters = (
            fcluster(ward(np.sqrt(shares(spectra[rows]))), count, "maxclust") if count > 1 else np.ones(len(rows))
        )
        for cluster in np.unique(clusters):
            pooled.append(spectra[rows][clusters == cluster].sum(axis=0) + 0.5)
            labels.append(label | {"size": int((clusters == cluster).sum())})
    return pd.DataFrame(shares(pooled).astype(np.float32), columns=list(SBS96)), pd.DataFrame(labels)


def _learn_weights(
    cohort: TumourCohort,
    signatures: pd.DataFrame,
    meanings: pd.DataFrame,
    references: pd.DataFrame,
    labels: pd.DataFrame,
    rng: np.random.Generator,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """The model's three tables of weights."""
    views = _views(cohort.tumours(), rng)
    samples = pd.concat([cohort.samples] * (_EXOME_VIEWS + 2))
    exposures, _ = fit_tumours(views.counts, views.exome, signatures.to_numpy())
    likelihoods = evidence.reference_likelihoods(views, references.to_numpy(np.float64))
    weights, indel_weights, count_weights = {}, {}, {}
    for status in STATUSES:
        alike = _resemblance_across_tissues(likelihoods, samples["tissue"], labels, status)
        repair = (meanings["process"] == status).to_numpy()
        spectrum = evidence.spectrum_terms(views, alike, exposures, signatures.to_numpy(), repair)
        burden, ones = evidence.burden_terms(views, status), np.ones(len(alike))
        terms = pd.DataFrame(np.column_stack([ones, spectrum, burden]), columns=substitution_terms(signatures.index))
        state = samples[status].to_numpy()
        ridges = np.where(terms.columns.isin(signatures.index), _SHARE_RIDGES[status], _RIDGE)
        weights[status] = _regress(terms, state, PRIORS[status], ridges)
        count_weights[status] = _regress(terms[["intercept", *BURDEN_TERMS]], state, PRIORS[status], _RIDGE)
        log_odds = (terms @ weights[status]).to_numpy()
        terms = pd.DataFrame(evidence.indel_terms(views, status, log_odds), columns=list(INDEL_TERMS))
        indel_weights[status] = _regress(terms, state, PRIORS[status], _RIDGE, log_odds)
    return pd.DataFrame(weights), pd.DataFrame(indel_weights), pd.DataFrame(count_weights)


def _resemblance_across_tissues(likelihoods: Floats, tissues: pd.Series, labels: pd.DataFrame, status: str) -> Floats:
    """Each tumour's resemblance to other tissues' references, so that the weights suit tissues never seen."""
    alike = np.empty(len(likelihoods))
    for tissue in tissues.unique():
        rows, others = (tissues == tissue).to_numpy(), (labels["tissue"] != tissue).to_numpy()
        alike[rows] = evidence.resemblance(likelihoods[rows][:, others], labels[others], status)
    return alike


def _regress(
    terms: pd.DataFrame, state: Floats, prior: float, ridge: Floats | float, offset: Floats | float = 0.0
) -> pd.Series:
    """Ridge logistic regression on the rows of known `state`, weighted so that a share `prior` is deficient."""
    known = ~np.isnan(state)
    x, y, start = terms.to_numpy()[known], state[known], np.broadcast_to(offset, len(state))[known]
    weight = np.where(y == 1, prior / y.mean(), (1 - prior) / (1 - y.mean()))

    def loss(beta: Floats) -> tuple[float, Floats]:
        odds = start + x @ beta
        value = weight @ (np.logaddexp(0, odds) - y * odds) + (ridge * beta) @ beta / 2
        return value, x.T @ (weight * (expit(odds) - y)) + ridge * beta

    def curvature(beta: Floats) -> Floats:
        chance = expit(start + x @ beta)
        return (x.T * weight * chance * (1 - chance)) @ x + ridge * np.eye(len(beta))

    found = pd.Series(
        minimize(loss, np.zeros(x.shape[1]), jac=True, hess=curvature, method="trust-exact").x, terms.columns
    )
    if (rising := found[found.index.isin(_NEVER_NEGATIVE)]).min() < -1e-9:
        return _regress(terms.assign(**{str(rising.idxmin()): 0.0}), state, prior, ridge, offset)
    return found
