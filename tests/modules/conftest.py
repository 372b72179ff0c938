import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def expression():
    """Makes log expression of samples in four groups, S0 in the first, S1 in the second...; all draws share genes."""

    def make(samples=80, genes=120, seed=0):
        shared = np.random.default_rng(99)
        centres = shared.uniform(4, 11, genes) + 2 * (np.arange(genes) % 6 == np.arange(4)[:, None])
        values = centres[np.arange(samples) % 4] + np.random.default_rng(seed).normal(0, 0.5, (samples, genes))
        return pd.DataFrame(values).add_prefix("g").add_prefix("S", axis=0).rename_axis("sample")

    return make


@pytest.fixture(scope="session")
def counts(expression):
    random = np.random.default_rng(0)
    rates = 2 ** expression() * random.lognormal(0, 0.8, (80, 1))
    return pd.DataFrame(random.poisson(rates), rates.index, rates.columns)
