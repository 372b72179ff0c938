"""Joint NMF as a scikit-learn estimator."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from itertools import pairwise
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from oncofactor.errors import InputError, examples
from oncofactor.modules.blocks import join_blocks
from oncofactor.notes import logger
from oncofactor.solvers.joint.fit import JointSettings, best_fit, fit_joint, solve_scores
from oncofactor.solvers.joint.masked import Block, MaskedData, prepare

log = logger(__name__)

_MOST_UNDERSHOOT = 0.2


class JointNMF(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Non-negative factors shared by several blocks of measurements on the same samples, with missing values.

    ``X`` is a dict of DataFrames of samples by features, which are joined by their index, or one array, DataFrame or
    sparse matrix. NaN is missing. Values must not be negative, and are not scaled. After the fit, a DataFrame's columns
    are matched by name. Columns with two levels, as from ``pd.concat(blocks, axis=1)``, are blocks and features.

    Parameters
    ----------
    n_components : int
        The rank, k.
    n_restarts : int
        How many random starts are fitted. The best is kept.
    ridge : float or None
        The weight of the factors' squared norms. None follows the size of the data and of their noise, or with
        ``solver="mu"`` is 0, as in the paper.
    overlap : float
        With a ridge, how much components also pay for sharing samples or features.
    block_weights : dict or None
        What each block's squared error is multiplied by; 1 unless given.
    solver : {"hals", "mu"}
        Coordinate descent, or the multiplicative updates of Dai et al. (2024).
    max_iter : int or None
        The most iterations of a start: by default 1,000, or 2,000 with ``solver="mu"``.
    tol : float
        A start of "hals" ends when ten iterations lower the objective by less than this share each, on average.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The loadings of all blocks side by side, largest component first. ``W @ components_`` approximates the input.
    block_components_ : dict of DataFrame
        The same for each block, with its feature names. Only after a fit on a dict.
    ridge_ : float
        The ridge that was used.
    reconstruction_err_ : float
        The root of the weighted squared error on the measured cells.
    loss_curve_ : ndarray of shape (iterations,)
        The objective after each iteration of the best start, as a share of the data's sum of squares.
    n_iter_ : int
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        n_restarts: int = JointSettings.n_restarts,
        ridge: float | None = None,
        overlap: float = JointSettings.overlap,
        block_weights: Mapping[str, float] | None = None,
        solver: str = JointSettings.solver,
        max_iter: int | None = None,
        tol: float = JointSettings.tol,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.n_restarts = n_restarts
        self.ridge = ridge
        self.overlap = overlap
        self.block_weights = block_weights
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the components; `y` is ignored."""
        self._fit(*self._arrange(X, reset=True))
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Learn the components, and return what `transform` would."""
        data, samples = self._arrange(X, reset=True)
        self._fit(data, samples)
        return self._scores(data, samples)

    def transform(self, X: Any) -> Any:
        """The (samples, n_components) factors W, from whichever blocks and cells each sample has.

        A dict gives a DataFrame, with the samples in the order in which they first appear. A sample with no value
        gets NaN.
        """
        check_is_fitted(self)
        return self._scores(*self._arrange(X, reset=False))

    def inverse_transform(self, X: Any) -> NDArray[np.floating]:
        """The (samples, features) values that the factors `X` stand for, unmeasured cells included."""
        check_is_fitted(self)
        return check_array(X, ensure_all_finite="allow-nan") @ self.components_

    def _arrange(self, X: Any, *, reset: bool) -> tuple[MaskedData, pd.Index | None]:
        if reset:
            for name in ("block_components_", "feature_names_in_"):
                self.__dict__.pop(name, None)
            self._features: dict[str, pd.Index] | None = None
            self._columns = X.columns if isinstance(X, pd.DataFrame) else None
        if _is_blocks(X):
            if not reset and self._features is None:
                raise InputError("The model was fitted on one table. Give one table, not a dict of blocks.")
            joined = join_blocks(X, self._features, keep_sparse=True)
            if reset:
                self._features = {name: block.features for name, block in joined.blocks.items()}
                self._columns, self.n_features_in_ = joined.features, len(joined.features)
            return joined.to_masked(self.block_weights), joined.samples
        types = [np.float64, np.float32]
        if not reset and isinstance(X, pd.DataFrame) and self._columns is not None:
            X = _by_name(X, self._columns)
        X = validate_data(
            self, X, reset=reset, accept_sparse=["csc", "csr"], dtype=types, ensure_all_finite="allow-nan"
        )
        return prepare(self._split(X if reset else _without_undershoot(X))), None

    def _split(self, X: Any) -> list[Block]:
        """One table as blocks: the runs of columns that share their first level, if the fit's had two."""
        weights = self.block_weights or {}
        if self._columns is None or self._columns.nlevels != 2:
            if weights:
                raise InputError("block_weights needs blocks. Give a dict of DataFrames.")
            return [Block(X)]
        owners = self._columns.get_level_values(0)
        if unknown := [name for name in weights if name not in owners]:
            raise InputError(
                f"There is a weight for {examples(unknown)}, but the blocks are {examples(owners.unique())}."
            )
        edges = [0, *np.flatnonzero(owners[1:] != owners[:-1]) + 1, len(owners)]
        return [Block(X[:, start:stop], None, weights.get(owners[start], 1.0)) for start, stop in pairwise(edges)]

    def _fit(self, data: MaskedData, samples: pd.Index | None) -> None:
        settings = JointSettings(self.ridge, self.n_restarts, self.max_iter, self.tol, self.solver, self.overlap)
        state = self.random_state
        seed = int(state) if isinstance(state, Integral) else check_random_state(state).randint(2**31)
        fit = best_fit(fit_joint(data, [self.n_components], settings, seed)[self.n_components])
        self.components_, self.ridge_, self.reconstruction_err_ = fit.loadings, fit.ridge, fit.error**0.5
        self.loss_curve_, self.n_iter_ = fit.curve, len(fit.curve)
        if self._features is not None:
            parts = np.split(fit.loadings, np.cumsum([len(names) for names in self._features.values()])[:-1], axis=1)
            self.block_components_ = {
                name: pd.DataFrame(part, self.get_feature_names_out(), names)
                for (name, names), part in zip(self._features.items(), parts, strict=True)
            }
        if dead := int((~fit.loadings.any(axis=1)).sum()):
            log.warning("The data support fewer than %d components: %d of them are zero.", self.n_components, dead)
        if not fit.converged and self.tol and self.max_iter is None and self.solver == "hals":
            message = f"The fit was still improving after {self.n_iter_} iterations. Raise max_iter, tol or ridge."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)

    def _scores(self, data: MaskedData, samples: pd.Index | None) -> Any:
        scores = solve_scores(data, self.components_, self.ridge_)
        scores[data.measured_per_sample == 0] = np.nan
        return scores if samples is None else pd.DataFrame(scores, samples, self.get_feature_names_out())

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "components_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _by_name(table: pd.DataFrame, columns: pd.Index) -> pd.DataFrame:
    """The `table` with these `columns`, missing where it lacks them. Names need no block unless blocks share them."""
    names = columns.get_level_values(-1) if columns.nlevels > table.columns.nlevels else columns
    if table.columns.equals(names):
        return table.set_axis(columns, axis=1)
    if names.has_duplicates or table.columns.has_duplicates:
        raise InputError("Columns cannot be matched, since some share a name. Give them as in the fit, or as blocks.")
    if (absent := ~names.isin(table.columns)).all():
        raise InputError(
            f"The table has none of the model's features: it has {examples(table.columns, 3)}, and the model "
            f"{examples(names, 3)}. Use the same names, or give an array in the model's order."
        )
    if absent.any():
        log.warning("The table lacks features of the model: %s.", examples(names[absent]))
    return table.reindex(columns=names).set_axis(columns, axis=1)


def _without_undershoot(X: Any) -> Any:
    """New samples with their few negative values at 0: a scaler that was fitted to other samples leaves some."""
    if not isinstance(X, np.ndarray) or not 0 < (count := np.count_nonzero(X < 0)) <= max(_MOST_UNDERSHOOT * X.size, 1):
        return X
    log.info("%s values below 0 count as 0.", f"{count:,}")
    return np.maximum(X, 0)


def _is_blocks(X: Any) -> bool:
    """SciPy's dictionary-of-keys matrices are mappings too."""
    return isinstance(X, Mapping) and not hasattr(X, "shape")
