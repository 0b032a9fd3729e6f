"""scikit-learn estimators whose fit is the best two-layer ReLU network of any width, with its certificate."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MultiOutputMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from relulab.arrays import Array
from relulab.convex.api import solve_problem
from relulab.kernels.neurons import NeuronKernel
from relulab.problem import Problem


class _ConvexReLU(BaseEstimator):
    def __init__(
        self,
        lam: float = 1e-3,
        *,
        skip: bool = True,
        penalize_bias: bool = False,
        tol: float = 1e-6,
        time_limit: float | None = None,
        effort: float = 0.1,
        threads: int = 1,
        prove: bool = True,
    ) -> None:
        self.lam = lam
        self.skip = skip
        self.penalize_bias = penalize_bias
        self.tol = tol
        self.time_limit = time_limit
        self.effort = effort
        self.threads = threads
        self.prove = prove

    def _solve(self, X: Array, Y: Array) -> None:
        solution = solve_problem(
            Problem(X, Y, self.lam, self.skip, self.penalize_bias),
            tol=self.tol,
            time_limit=self.time_limit,
            effort=self.effort,
            threads=self.threads,
            prove=self.prove,
        )
        # A search over parameters would otherwise go on, and score a fit that was cut short.
        if solution.stopped == "interrupted":
            raise KeyboardInterrupt
        self.network_, self.certificate_ = solution.network, solution.certificate
        self.kernel_ = NeuronKernel.from_network(solution.network, self.penalize_bias)
        self._one_dimensional = Y.ndim == 1

    def _outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        outputs = self.network_.predict(validate_data(self, X, reset=False, dtype=np.float64))
        return outputs[:, 0] if self._one_dimensional else outputs


class ConvexReLURegressor(MultiOutputMixin, RegressorMixin, _ConvexReLU):
    """Regression on one or many outputs, which share the neurons.

    The parameters are those of ``relulab.solve``; ``effort`` is lower, since an estimator is fitted many times.
    ``lam`` depends on the scale of the data, so put a ``StandardScaler`` in front.

    Attributes:
        network_: The fitted ``Network``.
        certificate_: How far it is from the global optimum on the training rows.
        kernel_: The learned kernel, with which ridge regression at ``lam`` gives the same function.

    Example:
        >>> model = ConvexReLURegressor(lam=1e-6).fit([[-1], [0], [1]], [1, 0, 1])
        >>> model.certificate_.status, model.predict([[0.5]]).round(3)
        ('optimal', array([0.5]))
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._solve(*validate_data(self, X, y, multi_output=True, y_numeric=True, dtype=np.float64))
        return self

    def predict(self, X: ArrayLike) -> Array:
        """Return (n,) after a fit to a vector, and (n, T) after a fit to a matrix."""
        return self._outputs(X)


class ConvexReLUClassifier(ClassifierMixin, _ConvexReLU):
    """Least-squares classification: labels ±1, with one output for two classes and one per class for more.

    The parameters and attributes are those of ``ConvexReLURegressor``, with ``classes_`` added. The certificate is
    about the squared error of those outputs, which are not probabilities.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        points, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes, indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(f"y holds only one class, {classes.tolist()[0]!r}; give rows of at least two")
        signs = np.where(indices[:, None] == np.arange(len(classes)), 1.0, -1.0)
        self._solve(points, signs[:, 1] if len(classes) == 2 else signs)
        self.classes_ = classes
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """Return (n,), positive for ``classes_[1]``, if there are two classes, and (n, classes) otherwise."""
        return self._outputs(X)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        scores = self._outputs(X)
        return self.classes_[(scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)]
