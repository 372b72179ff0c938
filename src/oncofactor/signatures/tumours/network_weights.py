"""Learn the networks of a tumour model: the screen for artefacts, and those that see through dilution."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.neural_network import MLPClassifier

from oncofactor.arrays import Floats
from oncofactor.signatures.tumours.artefacts import ARTEFACTS, SCREEN_TERMS, can_be_screened, screen_terms
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.diluted_views import dilute
from oncofactor.signatures.tumours.dilution import DILUTION_TERMS, dilution_terms
from oncofactor.signatures.tumours.model import ARTEFACT, BACKGROUND, PRIORS, STATUSES, TumourModel
from oncofactor.signatures.tumours.network import Network
from oncofactor.signatures.tumours.views import TrainingViews

# The screen learns to find an artefact that makes this share of the mutations; of less it is told nothing.
_EVIDENT = 0.25
_HIDDEN_UNITS = 32
# Each network's ridge and epochs.
_SCREEN, _DILUTION = (0.3, 30), (0.05, 8)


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
