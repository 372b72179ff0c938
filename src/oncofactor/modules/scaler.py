"""The scaling of blocks as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from oncofactor.modules.blocks import JoinedBlocks, join_blocks
from oncofactor.modules.scaling import scale_blocks, scale_new_samples

Blocks = Mapping[str, pd.DataFrame]


class BlockScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scale a dict of DataFrames of samples by features as `fit_modules` does, ready for `JointNMF`.

    Parameters
    ----------
    scale : dict or None
        A method for each block that it names: ``"minmax"`` (each feature to 0..1), ``"reversed"`` (the same, with the
        least value at 1), ``"ic50"`` (reversed over the whole block) or ``"none"``. Any other block is left alone if
        it is within 0..1 and gets ``"minmax"`` otherwise; one named for IC50, AUC or viability must be given.

    Attributes
    ----------
    scalings_ : dict of BlockScaling
    """

    def __init__(self, scale: Mapping[str, str] | None = None) -> None:
        self.scale = scale

    def fit(self, X: Blocks, y: Any = None) -> Self:
        """Learn each feature's range; `y` is ignored."""
        self.scalings_ = scale_blocks(X, self.scale, quiet=True).scalings
        return self

    def transform(self, X: Blocks) -> dict[str, pd.DataFrame]:
        """Scale any of the blocks. Features that they lack are missing, and a value that would be below 0 is 0."""
        joined = self._align(X)
        untouched = {name: block for name, block in joined.blocks.items() if self.scalings_[name].method == "none"}
        scaled = scale_new_samples(joined, self.scalings_).blocks | untouched
        return {name: pd.DataFrame(scaled[name].values, X[name].index, scaled[name].features) for name in X}

    def inverse_transform(self, X: Blocks) -> dict[str, pd.DataFrame]:
        """Scaled blocks in their own units."""
        blocks = self._align(X).blocks
        return {
            name: pd.DataFrame(self.scalings_[name].undo(blocks[name].values), X[name].index, blocks[name].features)
            for name in X
        }

    def _align(self, X: Blocks) -> JoinedBlocks:
        check_is_fitted(self)
        return join_blocks(X, {name: scaling.features for name, scaling in self.scalings_.items()})
