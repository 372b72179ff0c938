"""The multiplicative updates of Dai et al. (2024) in plain NumPy: `solver="mu"`, and the oracle of the tests."""

from collections.abc import Iterator

import numpy as np

from oncofactor.arrays import Floats

_TINY = float(np.finfo(np.float64).eps)


def multiplicative_updates(values: Floats, scores: Floats, loadings: Floats, ridge: float = 0.0) -> Iterator[float]:
    """Update (samples, k) `scores` and (k, features) `loadings` in place for ever, yielding the squared error.

    `values` holds the blocks side by side, with NaN in the missing cells. The paper has no `ridge`.
    """
    mask = np.isfinite(values).astype(np.float64)
    measured = np.nan_to_num(values)
    squares = np.vdot(measured, measured)
    model = mask * (scores @ loadings)
    while True:
        loadings *= (scores.T @ measured) / (scores.T @ model + ridge * loadings + _TINY)
        np.multiply(mask, np.matmul(scores, loadings, out=model), out=model)
        targets = measured @ loadings.T
        scores *= targets / (model @ loadings.T + ridge * scores + _TINY)
        np.multiply(mask, np.matmul(scores, loadings, out=model), out=model)
        yield float(squares - 2 * np.vdot(targets, scores) + np.vdot(model, model))
