import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import relulab
from relulab import ConvexReLUClassifier, ConvexReLURegressor
from relulab.kernels import fit_ridge


@parametrize_with_checks([ConvexReLURegressor(effort=1e-3), ConvexReLUClassifier(effort=1e-3)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_the_regressor_is_the_optimum_and_ridge_with_its_kernel():
    random = np.random.default_rng(0)
    X, fresh = random.uniform(-1, 1, (2, 30, 2))
    Y = np.sin(3 * X)
    model = ConvexReLURegressor(tol=1e-9).fit(X, Y)
    assert relulab.check(model.certificate_, model.network_, X, Y).status == "optimal"
    ridge = fit_ridge(model.kernel_, X, Y, model.lam, free="affine")
    np.testing.assert_allclose(ridge.predict(fresh), model.predict(fresh), atol=1e-4)


def test_a_grid_search_over_a_pipeline_separates_rings():
    X, ring = make_circles(120, noise=0.05, factor=0.5, random_state=0)
    y = np.array(["outer", "inner"])[ring]
    pipeline = make_pipeline(StandardScaler(), ConvexReLUClassifier())
    search = GridSearchCV(pipeline, {"convexreluclassifier__lam": [10, 1e-2]}, cv=3).fit(100 * X[:80], y[:80])
    assert search.best_params_ == {"convexreluclassifier__lam": 1e-2}
    assert search.best_estimator_[-1].certificate_.status == "optimal"
    assert search.score(100 * X[80:], y[80:]) > 0.95


def test_bad_parameters_are_named_at_fit():
    with pytest.raises(ValueError, match="lam must be"):
        ConvexReLURegressor(lam=-1).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="one class, 'a'"):
        ConvexReLUClassifier().fit([[0], [1]], ["a", "a"])
