"""What a fit keeps in order to place new samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from oncofactor.modules.consensus import loading_lengths
from oncofactor.modules.membership import RULES
from oncofactor.modules.residuals import ErrorLimits
from oncofactor.modules.scaling import BlockScaling, block_spans
from oncofactor.modules.scoring import BlockLinks


@dataclass(frozen=True)
class ModuleModel:
    """Fitted modules, as `project_samples` needs them. It holds no sample's name or scores.

    Attributes
    ----------
    modules : Index
    features : dict of Index
        By block.
    scalings : dict of BlockScaling
    weights : dict of float
    held_out : DataFrame
    verdicts, names : tuple of str
    """

    scalings: dict[str, BlockScaling]
    weights: dict[str, float]
    loadings: NDArray[np.floating]
    """(k, features of all blocks), at the lengths to which `ridge` applies."""
    ridge: float
    links: BlockLinks | None
    """None for the paper's updates, which score a sample on the blocks that it has and predict no other."""
    score_cuts: NDArray[np.float64]
    """(k,): the score above which a sample is in a module, except by "zscore"; infinite for an empty module."""
    score_means: NDArray[np.float64]
    score_deviations: NDArray[np.float64]
    """(k,) each, over the samples of the fit."""
    held_out: pd.DataFrame
    """How well each block was filled in."""
    membership: str
    error_limits: ErrorLimits | None = None
    """Without them the fit of new samples is not judged."""

    verdicts: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """(k,) each, or empty: each module's verdict, and its leading features."""

    def __post_init__(self) -> None:
        k, width = self.loadings.shape
        if not (
            list(self.weights) == list(self.scalings)
            and width == self.spans[-1].stop
            and (self.links is None or self.links.mean.shape == (len(self.scalings), k))
            and self.membership in RULES
            and self.score_cuts.shape == self.score_means.shape == self.score_deviations.shape == (k,)
            and np.isfinite(self.loadings).all()
            and {len(self.verdicts), len(self.names)} <= {0, k}
            and self.ridge >= 0
        ):
            raise ValueError("its blocks, loadings and modules do not match")

    @property
    def modules(self) -> pd.Index:
        """`M01`, `M02`..."""
        return module_names(len(self.loadings))

    @property
    def features(self) -> dict[str, pd.Index]:
        """The features of each block."""
        return {name: scaling.features for name, scaling in self.scalings.items()}

    @property
    def spans(self) -> list[slice]:
        """Where each block's features lie in `loadings`."""
        return block_spans(self.scalings)

    @property
    def lengths(self) -> NDArray[np.float64]:
        """(k,): what the published scores are multiplied by, and the published loadings divided by."""
        roots = np.sqrt(np.concatenate([self.weights[name] * each.gains for name, each in self.scalings.items()]))
        lengths = loading_lengths(self.loadings, roots)
        return np.where(lengths > 0, lengths, 1)

    def reconstruct(self, scores: NDArray[np.floating], block: str) -> NDArray[np.floating]:
        """What published (samples, k) `scores` predict for `block`, in its units and within the range of the fit."""
        scaling, span = self.scalings[block], self.spans[list(self.scalings).index(block)]
        scaled = (scores / self.lengths) @ self.loadings[:, span]
        values = scaling.undo(scaled, clip=True)
        values[:, np.isnan(scaling.low)] = np.nan
        return values


def module_names(k: int) -> pd.Index:
    """`M01`, `M02`..."""
    return pd.Index([f"M{number + 1:02d}" for number in range(k)])
