"""Supervised NMF as a scikit-learn estimator."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from oncofactor.arrays import Floats
from oncofactor.errors import InputError
from oncofactor.solvers.nnls import nnls
from oncofactor.solvers.supervised.fit import (
    LAMBDA_C,
    LAMBDA_L2,
    MAX_ITER,
    Settings,
    class_logits,
    fit_supervised,
    shares,
    softmax,
)


class SupervisedNMF(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, BaseEstimator):
    """Signatures learnt together with a classifier on their exposures (Goossens et al. 2024).

    This is the paper's model: each sample is scaled to sum to 1, several restarts are clustered and averaged, and the
    classifier is refitted on exposures that NNLS finds without the labels. For resampling, named signatures and the
    calibrated predictor, use `oncofactor.signatures.train_signatures`.

    Parameters
    ----------
    n_components : int or None
        The number of signatures. None is one for each class.
    lambda_c : float
        The weight of classification against reconstruction; 0 is plain NMF followed by logistic regression.
    lambda_l2 : float
        The penalty on the classifier's weights, for each 1,000 samples.
    n_restarts : int
        Random starts.
    solver : {"newton", "mu"}
        Block Newton descent, or the paper's multiplicative updates.
    max_iter : int or None
        The most iterations of a restart. None is 1,000 for "newton" and 15,000 for "mu", which uses them all.
    tol : float
        "newton" stops when the loss changes by less than this share three times running.
    random_state : int, RandomState or None

    Attributes
    ----------
    components_ : (n_components, n_features), each row summing to 1.
    coef_ : (n_classes, n_components), the weights of the exposure shares. There is no intercept.
    classes_ : (n_classes,).
    stability_ : The mean cosine silhouette of the restarts' signatures; None with one restart.
    component_stability_ : (n_components,) the same for each signature.
    objective_ : The lowest loss that a restart reached.
    n_iter_ : The most iterations that a restart took.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "lambda_c": [Interval(Real, 0, None, closed="left")],
        "lambda_l2": [Interval(Real, 0, None, closed="left")],
        "n_restarts": [Interval(Integral, 1, None, closed="left")],
        "solver": [StrOptions(set(MAX_ITER))],
        "max_iter": [Interval(Integral, 1, None, closed="left"), None],
        "tol": [Interval(Real, 0, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lambda_c: float = LAMBDA_C,
        lambda_l2: float = LAMBDA_L2,
        n_restarts: int = 10,
        solver: str = "newton",
        max_iter: int | None = None,
        tol: float = 1e-6,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_components = n_components
        self.lambda_c = lambda_c
        self.lambda_l2 = lambda_l2
        self.n_restarts = n_restarts
        self.solver = solver
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from (n_samples, n_features) counts or frequencies and (n_samples,) classes."""
        self._validate_params()
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_non_negative(values, "SupervisedNMF")
        check_classification_targets(labels)
        self.classes_, codes = np.unique(labels, return_inverse=True)
        used = values.any(axis=1)
        if len(np.unique(codes[used])) < 2:
            raise InputError("Training needs two classes or more, and the samples with mutations are of one class.")
        k = int(self.n_components or min(len(self.classes_), values.shape[1]))
        if k > min(values.shape):
            raise InputError(
                f"n_components is {k}, more than n_samples={len(values)} and n_features={values.shape[1]} support."
            )
        settings = Settings(k, self.lambda_c, self.lambda_l2, self.n_restarts, self.solver, self.max_iter, self.tol)
        seed = self.random_state
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        fit = fit_supervised(shares(values[used]), np.eye(len(self.classes_))[codes[used]], settings, int(seed))
        self.components_, self.coef_ = fit.signatures, fit.weights.T
        self.component_stability_ = fit.stabilities
        self.stability_ = float(fit.stabilities.mean()) if self.n_restarts > 1 else None
        self.objective_, self.n_iter_ = float(fit.losses.min()), int(fit.iterations.max())
        self._n_features_out = k
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """Return (n_samples, n_components) exposures as shares that sum to 1; zeros for an empty sample."""
        return shares(self._exposures(X))

    def inverse_transform(self, X: ArrayLike) -> Floats:
        """Return the (n_samples, n_features) profiles that these exposures give."""
        check_is_fitted(self)
        return np.asarray(np.asarray(X, dtype=np.float64) @ self.components_)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return the paper's (n_samples, n_classes) probabilities."""
        return softmax(class_logits(self._exposures(X), self.coef_.T))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the likeliest class of each sample."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _exposures(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        check_non_negative(values, "SupervisedNMF")
        return nnls(self.components_, values)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        # Scaling each sample to sum to 1 discards half of what the checks' two-feature blobs say.
        tags.classifier_tags.poor_score = True
        return tags
