"""Look beneath a dominant process, such as APOBEC or sunlight, which dilutes the substitutions of a deficiency."""

import numpy as np
from scipy.special import expit

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.tumours.artefacts import WHOLE
from oncofactor.signatures.tumours.evidence import Tumours, substitution_channels
from oncofactor.signatures.tumours.fitting import reconstruct
from oncofactor.signatures.tumours.model import BACKGROUND, STATUSES, TumourModel
from oncofactor.signatures.tumours.weighing import share_of, weigh_catalogues
from oncofactor.solvers.counts.selection import flatness_of

# A flatter signature cannot be told from a deficiency's own, and every tumour has C>T at CpG.
_FLATTEST, _MOST_AT_CPG = 0.35, 0.3
_DOMINANT, _FEWEST_LEFT = 1 / 3, 100


def unmasked_probabilities(model: TumourModel, tumours: Tumours, exposures: Floats, rows: Flags) -> dict[str, Floats]:
    """For each status, (n,) the probability without the peaked backgrounds; 0 where few, or outside `rows`."""
    signatures = model.signatures.to_numpy()
    peaked = (model.meanings["process"] == BACKGROUND).to_numpy() & (flatness_of(signatures) < _FLATTEST)
    peaked &= signatures @ substitution_channels("..C>T.G") < _MOST_AT_CPG
    share = share_of(peaked, exposures)
    rows = rows & (share > _DOMINANT) & ((1 - share) * tumours.counts.sum(axis=1) >= _FEWEST_LEFT)
    some = tumours.take(rows)
    found: dict[str, Floats] = {status: np.zeros(len(rows)) for status in STATUSES}
    rest = exposures[rows] * ~peaked  # They are also the best fit to the counts that are left.
    left, whole = (reconstruct(some.exome, signatures, each) for each in (rest, exposures[rows]))
    some = some._replace(counts=some.counts * left / whole)
    weighed, _ = weigh_catalogues(model, some, np.full(len(rest), WHOLE), rest)
    for status in STATUSES:
        found[status][rows] = expit(weighed[status].log_odds())
    return found
