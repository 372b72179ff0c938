"""A second opinion on each status, from networks that were trained on tumours diluted with other processes.

The regressions weigh shares of the spectrum, so enough tobacco, sunlight or APOBEC hides a deficiency from them.
"""

import numpy as np
from scipy.special import expit

from oncofactor.arrays import Floats
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.tumours.artefacts import SCREEN_TERMS, screen_terms
from oncofactor.signatures.tumours.evidence import Tumours, indel_terms
from oncofactor.signatures.tumours.fitting import as_genome
from oncofactor.signatures.tumours.model import TumourModel
from oncofactor.signatures.tumours.network import network_log_odds
from oncofactor.signatures.tumours.weighing import Weighed

DILUTION_TERMS = (*SCREEN_TERMS, *(f"density of {channel}" for channel in SBS96))


def dilution_terms(tumours: Tumours) -> Floats:
    """(n, 195): `DILUTION_TERMS`. Another process lowers a channel's share, but never its density."""
    densities = np.log((as_genome(tumours.counts, tumours.exome) + 1) / tumours.coverage[:, None] / 50)
    return np.column_stack([screen_terms(tumours), 0.7 * densities])


def weigh_diluted(model: TumourModel, tumours: Tumours, weighed: dict[str, Weighed]) -> None:
    """Give each tumour with substitutions its ``p_diluted``, from those and its indels."""
    rows = np.flatnonzero(tumours.counts.any(axis=1))
    some = tumours.take(rows)
    terms = dilution_terms(some)
    for status, network in model.dilution.items():
        odds = network_log_odds(network, terms)[status]
        indels = indel_terms(some, status, odds) * model.indel_weights[status].to_numpy()
        weighed[status].figures["p_diluted"][rows] = expit(odds + indels.sum(axis=1))
