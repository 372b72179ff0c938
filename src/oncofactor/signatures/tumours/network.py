"""The networks of a tumour model, each with one hidden layer."""

from typing import TypeAlias

import numpy as np
import pandas as pd

from oncofactor.arrays import Floats

Network: TypeAlias = tuple[pd.DataFrame, pd.DataFrame]
"""The weights of the terms by hidden units, and of those by outputs. Each first row is the intercept."""


def network_log_odds(network: Network, terms: Floats) -> dict[str, Floats]:
    """For each output, (n,) log odds. No sum goes through BLAS, so a tumour gets the same bits in any batch."""
    hidden = np.maximum(_layer(terms, network[0]), 0)
    return dict(zip(network[1].columns, _layer(hidden, network[1]).T, strict=True))


def _layer(inputs: Floats, weights: pd.DataFrame) -> Floats:
    values = np.ascontiguousarray(weights.to_numpy().T)
    return values[:, 0] + np.einsum("nt,ut->nu", inputs, values[:, 1:])
