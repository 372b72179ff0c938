"""Invented segments and structural variants, in which every other tumour looks HR-deficient."""

import numpy as np
import pandas as pd

from oncofactor.signatures.structure.builds import BUILDS, check_build

_STATES = np.array([(1, 1), (1, 0), (2, 1), (2, 0), (2, 2), (3, 1), (5, 1)])
_STATE_SHARES = ((0.7, 0.08, 0.12, 0.02, 0.04, 0.02, 0.02), (0.3, 0.27, 0.17, 0.17, 0.04, 0.04, 0.01))
_TYPES = np.array(["DEL", "DUP", "INV", "TRA"])


def simulate_segments(n_samples: int = 12, *, build: str = "GRCh38", seed: int = 0) -> pd.DataFrame:
    """Invent copy-number segments that tile the autosomes.

    Parameters
    ----------
    n_samples
        Tumours, named T1, T2 and so on. Those with even numbers have many breaks and much loss of heterozygosity.
    build
        GRCh37 or GRCh38.
    seed
        Of the random numbers.

    Returns
    -------
    DataFrame with the columns sample, chrom, start, end, major and minor.
    """
    random, lengths = np.random.default_rng(seed), BUILDS[check_build(build)].length
    ends = np.cumsum(lengths)
    stops, states = [], []
    for number in range(n_samples):
        stops.append(np.union1d(ends, random.integers(1, ends[-1], random.poisson((25, 160)[number % 2]))))
        states.append(_STATES[random.choice(len(_STATES), len(stops[-1]), p=_STATE_SHARES[number % 2])])
    stop, (major, minor) = np.concatenate(stops), np.concatenate(states).T
    chromosome = np.searchsorted(ends, stop)
    origin = (ends - lengths)[chromosome]
    place = {"chrom": chromosome + 1, "start": np.roll(stop, 1) % ends[-1] + 1 - origin, "end": stop - origin}
    return pd.DataFrame({"sample": _names([len(own) for own in stops]), **place, "major": major, "minor": minor})


def simulate_rearrangements(n_samples: int = 12, *, seed: int = 0) -> pd.DataFrame:
    """Invent somatic structural variants.

    Parameters
    ----------
    n_samples
        Tumours, named T1, T2 and so on. Those with even numbers have many short deletions and duplications, and the
        others a cluster on chromosome 8.
    seed
        Of the random numbers.

    Returns
    -------
    DataFrame with the columns of BEDPE that give the two ends, and sample and svclass.
    """
    random, lengths = np.random.default_rng(seed), BUILDS["GRCh38"].length
    sizes = random.poisson(np.resize([70, 250], n_samples))
    deficient = np.repeat(np.arange(n_samples) % 2 == 1, sizes)
    n = len(deficient)
    special = random.random(n) < 0.5
    short, clustered = special & deficient, special & ~deficient
    kind = random.integers(np.where(short, 2, 4))
    span = (10 ** random.uniform(3.1, np.where(short, 4.3, 7))).astype(np.int64)
    one = np.where(clustered, 7, random.choice(len(lengths), n, p=lengths / lengths.sum()))
    other = np.where(kind == 3, (one + random.integers(1, len(lengths), n)) % len(lengths), one)
    start1 = random.integers(np.where(clustered, 2e7, lengths[one] - span).astype(np.int64))
    start2 = np.where(kind == 3, random.integers(lengths[other] - 1), start1 + span)
    first, second = {"chrom1": one + 1, "start1": start1, "end1": start1 + 1}, {"chrom2": other + 1, "start2": start2}
    return pd.DataFrame({**first, **second, "end2": start2 + 1, "sample": _names(sizes), "svclass": _TYPES[kind]})


def _names(sizes: list[int] | np.ndarray) -> np.ndarray:
    return np.repeat(np.array([f"T{number + 1}" for number in range(len(sizes))], object), sizes)
