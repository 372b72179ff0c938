"""A trained set of supervised signatures, as `signatures train` saves it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from oncofactor.signatures.assay import check_assay
from oncofactor.signatures.supervised.classifier import CountClassifier


@dataclass(frozen=True)
class SignatureModel:
    """Signatures, what each stands for, and both predictors.

    Attributes
    ----------
    signatures : DataFrame
        Signatures by channels; each row sums to 1.
    weights : DataFrame
        Signatures by classes: the paper's logistic regression on exposure shares.
    meanings : DataFrame
        For each signature, the ``class`` and ``group`` that it stands for. The class is empty for a signature that
        several classes share, and the group is empty if it stands for the whole class.
    class_exposures : DataFrame
        Classes by signatures: the mean exposure shares of the real training samples.
    burdens : Series
        The median number of mutations in each class; NaN if training was on frequencies.
    assay : {"genome", "exome"}
        What the training samples were sequenced with.
    classifier : CountClassifier or None
        The default predictor; None if training was on frequencies.
    """

    signatures: pd.DataFrame
    weights: pd.DataFrame
    meanings: pd.DataFrame
    class_exposures: pd.DataFrame
    burdens: pd.Series
    assay: str
    classifier: CountClassifier | None

    def __post_init__(self) -> None:
        check_assay(self.assay)
        names, classes = self.signatures.index, self.weights.columns
        if not (
            all(names.equals(each) for each in (self.weights.index, self.meanings.index, self.class_exposures.columns))
            and all(classes.equals(each) for each in (self.class_exposures.index, self.burdens.index))
        ):
            raise ValueError("its tables name different signatures or classes")
        values = self.signatures.to_numpy(np.float64)
        if not ((values >= 0).all() and np.isfinite(values).all() and np.isfinite(self.weights.to_numpy()).all()):
            raise ValueError("its signatures or weights are not valid numbers")
        if self.classifier and (
            self.classifier.profiles.shape[1:] != values.shape[1:]
            or not np.isin(self.classifier.classes, range(len(classes))).all()
        ):
            raise ValueError("its typical profiles do not fit its channels or classes")

    @property
    def classes(self) -> list[str]:
        """The classes, in the order of the probabilities."""
        return list(self.weights.columns)

    @property
    def channels(self) -> list[str]:
        """The channels that samples must have."""
        return list(self.signatures.columns)
