"""Training tumours with a heavy dose of another process."""

import numpy as np
import pandas as pd

from oncofactor.arrays import Flags, Floats
from oncofactor.signatures.channels import SBS96
from oncofactor.signatures.tumours.cohort import TumourCohort
from oncofactor.signatures.tumours.evidence import PATHWAYS, Tumours
from oncofactor.signatures.tumours.fitting import EXOME_SHARE, as_genome, in_assay
from oncofactor.signatures.tumours.views import log_uniform
from oncofactor.solvers.supervised.fit import shares

_DILUTED_VIEWS = 20
# The substitutions from which a tumour's spectrum is smooth enough to be added to another.
_FEWEST_TO_DILUTE = 3000


def dilute(cohort: TumourCohort, status: str, processes: Floats, rng: np.random.Generator) -> tuple[Tumours, Flags]:
    """Tumours without indels, and which are deficient. All of those, and some others, get a dose of another process.

    It is one of the (k, 96) `processes`, a proficient tumour's spectrum, or an invented one.
    """
    tumours, state, n = cohort.tumours(), cohort.samples[status].to_numpy(), _DILUTED_VIEWS * len(cohort.samples)
    totals, spectra = tumours.counts.sum(axis=1), shares(as_genome(tumours.counts, tumours.exome))
    of_state = shares(cohort.samples["weight"].to_numpy() * np.array([state == 1, state == 0]))
    rows = rng.choice(len(state), n, p=np.array([0.25, 0.75]) @ of_state)
    deficient, exome = state[rows] == 1, tumours.exome[rows] | (rng.random(n) < 0.25)
    pools = processes, spectra[(state == 0) & (totals >= _FEWEST_TO_DILUTE)], _invented_processes(n // 10, rng)
    chances = shares([np.concatenate([np.ones(len(pool)) / len(pool) for pool in pools])])[0]
    low, high = PATHWAYS[status].burdens
    doses = log_uniform(0.8 * low, 3 * high, n, rng) * (deficient | (rng.random(n) < 0.3))
    burdens = totals[rows] / tumours.coverage[rows] * rng.lognormal(0, 0.6, n)
    added = shares(rng.choice(np.vstack(pools), n, p=chances) * rng.lognormal(0, 0.2, (n, len(SBS96))))
    means = spectra[rows] * burdens[:, None] + added * doses[:, None]
    means[exome] = in_assay(means[exome], exome=True) * EXOME_SHARE * (burdens + doses)[exome, None]
    return Tumours.of(rng.poisson(means).astype(np.float64), np.zeros((n, 0)), exome), deficient


def _invented_processes(n: int, rng: np.random.Generator) -> Floats:
    """(n, 96) spectra that each favour a few substitutions, and some bases on either side."""
    spectra = rng.lognormal(0, 0.5, (n, len(SBS96)))
    for part, evenness in ((slice(0, 1), 1.0), (slice(2, 5), 0.25), (slice(6, 7), 1.0)):
        codes, kinds = pd.factorize(np.array([channel[part] for channel in SBS96]))
        spectra *= rng.dirichlet(np.full(len(kinds), evenness), n)[:, codes]
    return shares(spectra)
