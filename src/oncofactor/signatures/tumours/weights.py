"""Learn the weights of a tumour model: of the screen, of each reading, of panels, and of structure."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from sklearn.neural_network import MLPClassifier

from oncofactor.arrays import Floats
from oncofactor.signatures.tumours import evidence
from oncofactor.signatures.tumours.artefacts import (
    ARTEFACTS,
    INDELS_ALONE,
    READINGS,
    SCREEN_TERMS,
    can_be_screened,
    screen_terms,
    screen_tumours,
)
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.dilution import DILUTION_TERMS, dilution_terms
from oncofactor.signatures.tumours.fitting import EXOME_SHARE
from oncofactor.signatures.tumours.labels import SCARRED
from oncofactor.signatures.tumours.model import (
    ARTEFACT,
    BACKGROUND,
    BURDEN_TERMS,
    INDEL_TERMS,
    PRIORS,
    STATUSES,
    TumourModel,
    substitution_terms,
)
from oncofactor.signatures.tumours.network import Network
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
from oncofactor.signatures.tumours.structure import COLUMNS, EARLIER, STRUCTURE_TERMS, Structure
from oncofactor.signatures.tumours.views import TrainingViews, as_panels, dilute, spoil_panels
from oncofactor.signatures.tumours.weighing import Seen, see, weigh_catalogues

Pair = tuple[pd.DataFrame, pd.DataFrame]

_RIDGE = 0.1
_SHARE_RIDGES = {"MMRd": 3.0, "HRd": 1.5}
_STRUCTURE_RIDGES = {"scars": 20.0, "CN48": 60.0, "SV32": 10.0}
_RISING = ("repair_share", *BURDEN_TERMS, "typical_share", "typical_share_reliable", "typical_count")
# The screen learns to find an artefact that makes this share of the mutations; of less it is told nothing.
_EVIDENT = 0.25
_HIDDEN_UNITS = 32
# Each network's ridge and epochs.
_SCREEN, _DILUTION = (0.3, 30), (0.05, 8)
_PANEL_VIEWS = 4
# Panels are run on every kind of cancer.
_PANEL_PRIOR = 0.1
# A deficient tumour of low purity looks much like a stable one with false indels.
_MIMIC_PRIORS = {"germline": 0.5, "FFPE": 0.5, "indels": 0.25}
# Copy number and rearrangements are learnt from ovary, breast and prostate, where about this share is deficient.
_STRUCTURE_PRIOR = 0.35


def learn_screen(views: TrainingViews, seed: int) -> Network:
    """`TumourModel.screen`. An artefact is large only against the rest of the spectrum, which needs a hidden layer."""
    doubtful = ((views.spoilt > 0) & (views.spoilt < _EVIDENT)).any(axis=1)
    views = views.take(can_be_screened(views.tumours) & ~doubtful)
    states = pd.DataFrame(views.spoilt > 0, columns=list(ARTEFACTS)).drop(columns="oxidation")
    return _learn_network(screen_terms(views.tumours), SCREEN_TERMS, states, *_SCREEN, seed)


def learn_dilution(cohort: TumourCohort, model: TumourModel, rng: np.random.Generator) -> dict[str, Network]:
    """`TumourModel.dilution`."""
    processes = model.signatures[model.meanings["process"].isin([BACKGROUND, ARTEFACT])].to_numpy()
    networks = {}
    for status in STATUSES:
        tumours, state = dilute(cohort, status, processes, rng)
        terms, states = dilution_terms(tumours), pd.DataFrame({status: state})
        hidden, output = _learn_network(terms, DILUTION_TERMS, states, *_DILUTION, int(rng.integers(2**31)))
        output.iloc[0] += logit(PRIORS[status]) - logit(state.mean())
        networks[status] = hidden, output
    return networks


def _learn_network(
    terms: Floats, names: Sequence[str], states: pd.DataFrame, ridge: float, epochs: int, seed: int
) -> Network:
    """The mean of the weights over the later epochs: those of any one are noisy."""
    batch, stream = min(256, len(terms)), np.random.RandomState(seed)
    network = MLPClassifier(
        (_HIDDEN_UNITS,), alpha=ridge, batch_size=batch, learning_rate_init=0.002, random_state=stream
    )
    inputs, targets, steps = terms.astype(np.float32), np.squeeze(states.to_numpy(int)), []
    for _ in range(epochs):
        network.partial_fit(inputs, targets, classes=np.arange(max(states.shape[1], 2)))
        steps.append([np.vstack(layer) for layer in zip(network.intercepts_, network.coefs_, strict=True)])
    hidden, output = (np.mean(layer, axis=0, dtype=np.float64) for layer in zip(*steps[epochs // 2 :], strict=True))
    return pd.DataFrame(hidden, ["intercept", *names]), pd.DataFrame(output, columns=states.columns)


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


def learn_structure(cohort: TumourCohort, model: TumourModel) -> dict[str, pd.Series]:
    """`TumourModel.structure_weights`, given the rest of the model.

    What marks a deficiency is learnt from genetics. But many scarred tumours are deficient by other causes, so the
    scale is then set without those that are scarred and have no known cause. CN48 has too many terms for so few
    labels, so where a tumour has scar scores it learns from their probability instead.
    """
    tumours, samples = cohort.tumours(), cohort.samples
    small = weigh_catalogues(model, tumours, screen_tumours(model.screen, tumours).readings)[0]["HRd"]
    small.keep_spectrum(tumours.exome)
    known = pd.Series(small.log_odds() - small.prior, samples.index)
    known = known.where(tumours.counts.any(axis=1) & (samples["MMRd"] != 1), 0)
    cause = samples["brca"].where(samples["assay"] != "genome", samples["HRd"])
    clear = cause.mask((cause == 0) & (samples["hrd_score"] >= SCARRED))
    weights = {}
    for kind in COLUMNS:
        if kind not in cohort.structure or cause[cohort.structure[kind].index].nunique() < 2:
            continue
        terms = _structure_terms(cohort.structure, kind, known)
        ridges = np.where(terms.columns == "intercept", 1e-3, _STRUCTURE_RIDGES[kind])
        direction = regress(terms, cause[terms.index].to_numpy(), _STRUCTURE_PRIOR, ridges, rising=[EARLIER])
        weights[kind] = _scaled(terms, direction, clear[terms.index].to_numpy())
        if kind == "scars":
            odds = (terms @ direction)[~terms.index.duplicated()]
            cause.update(expit(odds + logit(cause[odds.index].mean()) - logit(_STRUCTURE_PRIOR)))
    return weights


def _structure_terms(tables: dict[str, pd.DataFrame], kind: str, known: pd.Series) -> pd.DataFrame:
    """Each row of the kind's table twice: with what is `known` from small variants, and without."""
    names = tables[kind].index
    others = {name: table[~table.index.duplicated()].reindex(names) for name, table in tables.items()}
    structure = Structure({name: table.to_numpy(np.float64) for name, table in (others | {kind: tables[kind]}).items()})
    views = [structure.terms(kind, known[names].to_numpy() * share) for share in (1, 0)]
    return pd.DataFrame(np.concatenate(views), names.append(names), list(STRUCTURE_TERMS[kind]))


def _scaled(terms: pd.DataFrame, direction: pd.Series, clear: Floats) -> pd.Series:
    index = pd.DataFrame({"intercept": 1.0, "slope": terms @ direction})
    shift, slope = regress(index, clear, _STRUCTURE_PRIOR, _RIDGE, offset=logit(PRIORS["HRd"]))
    weights = slope * direction
    weights["intercept"] += shift
    weights[EARLIER] = min(weights[EARLIER], 1)
    return weights
