"""A cohort with known answers, for trying `associate` and `groups`."""

import numpy as np
import pandas as pd


def simulate_cohort(n_tumours: int = 300, n_passengers: int = 40, *, seed: int = 0) -> dict[str, pd.DataFrame]:
    """Draw tumours in which smoking raises Tobacco, age raises Ageing and MLH1 raises MMRd.

    Parameters
    ----------
    n_tumours : int
    n_passengers : int
        Genes that are hit in proportion to a tumour's mutations, and do nothing.
    seed : int

    Returns
    -------
    dict of DataFrame
        ``exposures`` and ``clinical``, by sample, and the long table of mutated ``genes``.
    """
    rng = np.random.default_rng(seed)
    names = pd.Index([f"T{number:03}" for number in range(1, n_tumours + 1)], name="sample")
    lung, age = rng.random(n_tumours) < 0.5, rng.integers(35, 86, n_tumours)
    smoker, mlh1 = rng.random(n_tumours) < np.where(lung, 0.7, 0.3), rng.random(n_tumours) < 0.15
    means = {"Ageing": 2 * age, "APOBEC": np.where(lung, 60, 5), "MMRd": 1200 * mlh1 + 3, "Tobacco": 150 * smoker + 5}
    scale = rng.lognormal(0, 0.7, n_tumours)
    exposures = pd.DataFrame(
        {name: rng.poisson(mean * scale * rng.lognormal(0, 0.4, n_tumours)) for name, mean in means.items()}, names
    )
    hit = rng.random((n_tumours, n_passengers)) < -np.expm1(-exposures.sum(axis=1).to_numpy()[:, None] / 2000)
    tumours, genes = np.nonzero(np.column_stack([mlh1, hit]))
    symbols = np.array(["MLH1", *(f"GENE{number}" for number in range(1, n_passengers + 1))])
    facts = {"cancer_type": np.where(lung, "lung", "colon"), "smoking": np.where(smoker, "smoker", "never"), "age": age}
    return {
        "exposures": exposures,
        "clinical": pd.DataFrame(facts, names),
        "genes": pd.DataFrame({"sample": names[tumours], "gene": symbols[genes], "status": "mutated"}),
    }
