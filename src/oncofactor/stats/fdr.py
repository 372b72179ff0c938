"""False discovery rates."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def fdr(p: ArrayLike) -> NDArray[np.float64]:
    """Benjamini-Hochberg q-values over all of `p`, in its shape. NaN is not a test and stays NaN."""
    values = np.asarray(p, dtype=np.float64)
    flat = values.ravel()
    order = np.argsort(flat)[: np.count_nonzero(~np.isnan(flat))]
    scaled = flat[order] * len(order) / np.arange(1, len(order) + 1)
    q = np.full(flat.shape, np.nan)
    q[order] = np.minimum(np.minimum.accumulate(scaled[::-1])[::-1], 1.0)
    return q.reshape(values.shape)
