"""The scaling of blocks as a scikit-learn transformer."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from oncofactor.errors import InputError
from oncofactor.modules.blocks import JoinedBlocks, join_blocks
from oncofactor.modules.scaling import mask_codes, scale_blocks, scale_new_samples

_ONE_TABLE = "X"


class BlockScaler(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Scale blocks of samples by features as `fit_modules` does, ready for `JointNMF`.

    ``X`` is a dict of DataFrames, or one table, which scikit-learn can split into folds. A table whose columns have two
    levels, as from ``pd.concat(blocks, axis=1)``, holds blocks; any other is one block called "X". The output has the
    form of the input.

    Parameters
    ----------
    scale : dict or None
        A method for each block that it names, as for `fit_modules`. Any other block is left alone if it is within 0..1
        and gets ``"minmax"`` otherwise, after the logarithm if it holds counts. One named for IC50, AUC or viability
        must be given.

    Attributes
    ----------
    scalings_ : dict of BlockScaling
    """

    def __init__(self, scale: Mapping[str, str] | None = None) -> None:
        self.scale = scale

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each block's units and each feature's range; `y` is ignored."""
        self.scalings_ = scale_blocks(_as_blocks(X), self.scale, quiet=True).scalings
        return self

    def transform(self, X: Any) -> Any:
        """Scale any of the blocks. Features that they lack are missing, and a value that would be below 0 is 0."""

        def scale(joined: JoinedBlocks, blocks: Mapping[str, pd.DataFrame]) -> dict[str, NDArray[Any]]:
            joined = mask_codes(joined)
            libraries = {name: self.scalings_[name].units.libraries_of(table) for name, table in blocks.items()}
            scaled = scale_new_samples(joined, self.scalings_, libraries)
            untouched = {name: block for name, block in joined.blocks.items() if self.scalings_[name].method == "none"}
            return {name: block.values for name, block in (scaled.blocks | untouched).items()}

        return self._convert(X, scale)

    def inverse_transform(self, X: Any) -> Any:
        """Scaled blocks in their own units."""
        return self._convert(
            X, lambda joined, _: {name: each.undo(joined.blocks[name].values) for name, each in self.scalings_.items()}
        )

    def _convert(self, X: Any, convert: Callable[[JoinedBlocks, Mapping[str, pd.DataFrame]], dict[str, Any]]) -> Any:
        check_is_fitted(self)
        features, blocks = {name: scaling.features for name, scaling in self.scalings_.items()}, _as_blocks(X)
        if not isinstance(X, Mapping | pd.DataFrame):
            if list(features) != [_ONE_TABLE] or np.shape(X)[1] != len(features[_ONE_TABLE]):
                raise InputError("The array does not have the features of the fit. Give a DataFrame with their names.")
            blocks = {_ONE_TABLE: blocks[_ONE_TABLE].set_axis(features[_ONE_TABLE], axis=1)}
        values = convert(join_blocks(blocks, features), blocks)
        tables = {name: pd.DataFrame(values[name], table.index, features[name]) for name, table in blocks.items()}
        if isinstance(X, Mapping):
            return tables
        if not isinstance(X, pd.DataFrame):
            return values[_ONE_TABLE]
        return (pd.concat(tables, axis=1) if X.columns.nlevels == 2 else tables[_ONE_TABLE]).set_axis(X.index)


def _as_blocks(X: Any) -> Mapping[str, pd.DataFrame]:
    if isinstance(X, Mapping):
        return X
    table = pd.DataFrame(X) if not isinstance(X, pd.DataFrame) else X
    table = table.reset_index(drop=True) if table.index.has_duplicates else table  # As in a bootstrap.
    if table.columns.nlevels == 2:
        return {name: table[name] for name in table.columns.unique(0)}
    return {_ONE_TABLE: table}
