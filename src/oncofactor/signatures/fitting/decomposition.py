"""Write signatures as mixtures of any number of reference ones, or keep them as new."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats
from oncofactor.signatures.fitting.priors import typical_prevalence
from oncofactor.solvers.matching import cosine_similarity, paired_cosines
from oncofactor.solvers.mixtures import sparse_mixture

GOOD_MATCH = 0.9

# A part must lower the log of the squared residual by this much, and by so much more for each tenfold in its rarity.
_PRICE, _PRICE_OF_RARITY = 0.1, 0.13


def decompose(signatures: pd.DataFrame, reference: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each signature's shares of the reference ones; and its `decomposition`, its cosine, and whether it is `new`."""
    spectra, profiles = signatures.to_numpy(), reference.to_numpy()
    between, norms = cosine_similarity(profiles, profiles), np.linalg.norm(profiles, axis=1)
    prices = _PRICE - _PRICE_OF_RARITY * np.log10(typical_prevalence(reference.index))
    # A good single match is a part for free, so that a slightly closer blend of others does not hide it.
    singles = cosine_similarity(spectra, profiles)
    free = singles >= np.maximum(singles.max(axis=1, keepdims=True), GOOD_MATCH)
    amounts = (
        np.array([sparse_mixture(row, between, prices * ~own) for row, own in zip(singles, free, strict=True)]) / norms
    )
    shares = amounts / np.maximum(amounts.sum(axis=1, keepdims=True), 1e-300)
    cosines = paired_cosines(spectra, shares @ profiles)
    # Enough parts can imitate anything, so a mixture must match well even after paying for all but its largest.
    extras = (shares > 0) @ prices - prices[shares.argmax(axis=1)]
    table = {
        "decomposition": [_written(row, reference.index) for row in shares],
        "decomposition_cosine": cosines,
        "new": ((1 - cosines**2) * np.exp(extras) > 1 - GOOD_MATCH**2) | (cosines == 0),
    }
    return pd.DataFrame(shares, signatures.index, reference.index.rename(None)), pd.DataFrame(table, signatures.index)


def _written(shares: Floats, names: pd.Index) -> str:
    return " + ".join(f"{shares[j]:.0%} {names[j]}" for j in np.argsort(-shares, kind="stable") if shares[j] > 0)
