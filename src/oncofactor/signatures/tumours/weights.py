"""Learn the regressions on small variants: those of each reading, and of panels."""

import numpy as np
import pandas as pd
from scipy.special import expit

from oncofactor.arrays import Floats
from oncofactor.signatures.tumours import evidence
from oncofactor.signatures.tumours.artefacts import ARTEFACTS, INDELS_ALONE, READINGS, screen_tumours
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.tumours.model import BURDEN_TERMS, INDEL_TERMS, PRIORS, STATUSES, substitution_terms
from oncofactor.signatures.tumours.network import Network
from oncofactor.signatures.tumours.panel_views import as_panels, spoil_panels
from oncofactor.signatures.tumours.panels import (
    CLEARED,
    INDEL_KINDS,
    KINDS,
    MIMIC_TERMS,
    PANEL_TERMS,
    SHARE_PER_MEGABASE,
    Panels,
    mimic_terms,
    panel_terms,
    tally_catalogues,
)
from oncofactor.signatures.tumours.regression import regress
from oncofactor.signatures.tumours.views import TrainingViews
from oncofactor.signatures.tumours.weighing import Seen, see

Pair = tuple[pd.DataFrame, pd.DataFrame]

_RIDGE = 0.1
_SHARE_RIDGES = {"MMRd": 3.0, "HRd": 1.5}
_RISING = ("repair_share", *BURDEN_TERMS, "typical_share", "typical_share_reliable", "typical_count")
_PANEL_VIEWS = 4
# Panels are run on every kind of cancer.
_PANEL_PRIOR = 0.1
# A deficient tumour of low purity looks much like a stable one with false indels.
_MIMIC_PRIORS = {"germline": 0.5, "FFPE": 0.5, "indels": 0.25}


def learn_readings(
    views: TrainingViews, samples: pd.DataFrame, screen: Network, dictionary: Pair, references: Pair
) -> tuple[dict[str, Pair], pd.DataFrame]:
    """The two tables of weights of each reading, and `TumourModel.count_weights`.

    A reading learns from the clean views, and from the spoilt ones that the screen sends to it.
    """
    sent = screen_tumours(screen, views.tumours).readings
    clean = views.spoilt.sum(axis=1) == 0
    mislabelled = views.spoilt[:, [not each.sources for each in ARTEFACTS.values()]].any(axis=1)
    readings = {}
    for name in READINGS:
        chosen = clean | ((sent == name) & ~mislabelled)
        if name == INDELS_ALONE:
            chosen &= views.tumours.indels.any(axis=1)
        some = views.take(chosen)
        seen = see(name, some.tumours, dictionary[0].to_numpy(), references[0].to_numpy(np.float64))
        found = [
            _learn_status(status, seen, samples.iloc[some.rows], dictionary[1], references[1]) for status in STATUSES
        ]
        weights, indel_weights = (pd.concat(columns, axis=1, keys=STATUSES) for columns in zip(*found, strict=True))
        readings[name] = weights, indel_weights
    return readings, _learn_baseline(views.take(clean), samples)


def _learn_status(
    status: str, seen: Seen, samples: pd.DataFrame, meanings: pd.DataFrame, labels: pd.DataFrame
) -> tuple[pd.Series, pd.Series]:
    alike = _resemblance_across_tissues(seen.likelihoods, samples["tissue"], labels, status)
    repair = (meanings["process"] == status).to_numpy()
    spectrum = evidence.spectrum_terms(seen.tumours, alike, seen.exposures, seen.signatures, repair)
    columns = [np.ones(len(alike)), spectrum, evidence.burden_terms(seen.tumours, status)]
    terms = pd.DataFrame(np.column_stack(columns), columns=substitution_terms(meanings.index))
    state, weight, prior = samples[status].to_numpy(), samples["weight"].to_numpy(), PRIORS[status]
    ridges = np.where(terms.columns.isin(meanings.index), _SHARE_RIDGES[status], _RIDGE)
    weights = regress(terms, state, prior, ridges, weight=weight, rising=_RISING)
    odds = (terms @ weights).to_numpy()
    terms = pd.DataFrame(evidence.indel_terms(seen.tumours, status, odds), columns=list(INDEL_TERMS))
    return weights, regress(terms, state, prior, _RIDGE, weight=weight, offset=odds, rising=_RISING)


def _learn_baseline(views: TrainingViews, samples: pd.DataFrame) -> pd.DataFrame:
    shown, weights = samples.iloc[views.rows], {}
    for status in STATUSES:
        terms = pd.DataFrame(evidence.burden_terms(views.tumours, status), columns=list(BURDEN_TERMS))
        terms.insert(0, "intercept", 1.0)
        state, weight = shown[status].to_numpy(), shown["weight"].to_numpy()
        weights[status] = regress(terms, state, PRIORS[status], _RIDGE, weight=weight, rising=_RISING)
    return pd.DataFrame(weights)


def _resemblance_across_tissues(likelihoods: Floats, tissues: pd.Series, labels: pd.DataFrame, status: str) -> Floats:
    """Each tumour's resemblance to other tissues' references, so that the weights suit tissues never seen."""
    alike = np.empty(len(likelihoods))
    for tissue, rows in tissues.groupby(tissues.to_numpy()).indices.items():
        others = labels.assign(size=labels["size"].where(labels["tissue"] != tissue, 0))
        alike[rows] = evidence.resemblance(likelihoods[rows], others, status)
    return alike


def learn_panels(cohort: TumourCohort, rng: np.random.Generator) -> tuple[pd.Series, pd.DataFrame]:
    """`TumourModel.panel_weights` and `panel_mimics`, from real panels and from exomes cut down to a panel's size."""
    tumours = cohort.tumours()
    rows = tumours.exome & cohort.counts.index.isin(cohort.indels.index)
    kinds = tally_catalogues(tumours.counts[rows], tumours.indels[rows])
    exomes = pd.DataFrame(kinds, columns=list(KINDS)).assign(
        megabases=EXOME_SHARE / SHARE_PER_MEGABASE, MMRd=cohort.samples["MMRd"].to_numpy()[rows], weight=0.25
    )
    table = pd.concat([exomes, cohort.panels.assign(weight=1.0)] * _PANEL_VIEWS)
    views = as_panels(Panels(table[list(KINDS)].to_numpy(np.float64), table["megabases"].to_numpy(np.float64)), rng)
    terms = pd.DataFrame(panel_terms(views), columns=list(PANEL_TERMS))
    ridges = np.where(terms.columns.str.contains(">"), 5.0, _RIDGE)
    state, weight = (table[name].to_numpy(np.float64) for name in ("MMRd", "weight"))
    weights = regress(terms, state, _PANEL_PRIOR, ridges, weight=weight, rising=("burden_low", *INDEL_KINDS[:2]))
    mimics = {
        flag: _learn_mimic(spoil_panels(views, state == 0, flag, rng), weights, state, prior, weight)
        for flag, prior in _MIMIC_PRIORS.items()
    }
    return weights, pd.DataFrame(mimics)


def _learn_mimic(panels: Panels, weights: pd.Series, state: Floats, prior: float, weight: Floats) -> pd.Series:
    """Tell the stable panels, which are all spoilt, from the deficient, among those that would not be cleared."""
    spoilt = np.where(expit(panel_terms(panels) @ weights.to_numpy()) >= CLEARED, 1 - state, np.nan)
    return regress(pd.DataFrame(mimic_terms(panels), columns=list(MIMIC_TERMS)), spoilt, prior, 1.0, weight=weight)
