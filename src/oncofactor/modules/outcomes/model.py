"""What `train` and `subtype` keep in order to predict new samples."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import softmax

from oncofactor.arrays import Doubles, Integers
from oncofactor.modules.model import module_names
from oncofactor.modules.outcomes.predictor import Predictor
from oncofactor.modules.scaling import BlockScaling, block_spans


@dataclass(frozen=True)
class OutcomeModel:
    """Modules that an outcome shaped, and its prediction from them. It holds no sample's name, scores or outcome.

    Attributes
    ----------
    scalings : dict
        How each block is scaled.
    predictor : Predictor
        The arrays of the modules, the regression and the calibrations.
    kind : {"class", "numbers", "survival"}
    title : str
        The column of classes or of times; empty for numbers.
    outputs : Index
        The classes, the names of the numbers, or ``risk``.
    validation : DataFrame or None
        Each outcome's cross-validated accuracy and `verdict`; None for subtypes.
    members : DataFrame or None
        The leading members of each module, in words, under `top_members`.
    """

    scalings: dict[str, BlockScaling]
    predictor: Predictor
    kind: str
    title: str
    outputs: pd.Index
    validation: pd.DataFrame | None = None
    members: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        predictor, loadings = self.predictor, self.predictor.modules.loadings
        if not (
            self.kind in ("class", "numbers", "survival")
            and loadings.shape[1] == block_spans(self.scalings)[-1].stop == len(predictor.modules.encoding.gain)
            and predictor.slopes.shape == (len(loadings), len(self.outputs))
            and predictor.block_sets.shape == (len(predictor.calibrations), len(self.scalings))
            and np.isfinite(loadings).all()
            and np.isfinite(predictor.slopes).all()
        ):
            raise ValueError("its blocks, modules and outcomes do not match")

    @property
    def modules(self) -> pd.Index:
        """`M01`, `M02`..."""
        return module_names(len(self.predictor.slopes)).rename("module")

    @property
    def features(self) -> dict[str, pd.Index]:
        """The features of each block."""
        return {name: scaling.features for name, scaling in self.scalings.items()}

    def tabulate(self, values: Doubles, margins: Doubles, calls: Integers, samples: pd.Index) -> pd.DataFrame:
        """The columns of predictions.tsv that these parts of a `Forecast` give."""
        if self.kind == "class":
            table = pd.DataFrame(softmax(values, axis=1), samples, [f"p_{name}" for name in self.outputs])
            table.insert(0, "call", self.outputs[calls])
            return table
        if self.kind == "survival":
            return pd.DataFrame(values, samples, self.outputs)
        names = [f"{name}{end}" for end in ("", "_low", "_high") for name in self.outputs]
        return pd.DataFrame(np.hstack([values, values - margins, values + margins]), samples, names)
