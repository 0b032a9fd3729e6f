import numpy as np
import pytest

from relulab.problem import Problem
from relulab.studies.table import sizes
from relulab.studies.table.models import MODELS, Training
from relulab.studies.table.settings import ValidationSettings


@pytest.mark.parametrize(
    ("most_rows", "most_features", "caveat"),
    [(300, 90, ""), (200, 90, "draws 30 gates in place of 100"), (200, 60, "is fitted on 200 of the 300")],
)
def test_the_gated_network_fits_a_crease_off_the_origin_and_says_where_it_is_cut_down(
    monkeypatch, most_rows, most_features, caveat
):
    monkeypatch.setattr(sizes, "_GATED_ROWS", most_rows)
    monkeypatch.setattr(sizes, "_GATED_FEATURES", most_features)
    X = np.random.default_rng(0).normal(size=(600, 2))
    Y = np.abs(X - 0.5) - 1
    model = next(model for model in MODELS if model.name == "gated")
    fitted = model.fit(Training(Problem(X[:300], Y[:300], 1.0), ValidationSettings(folds=2), lam_is_fixed=False))
    assert np.mean((fitted.predict(X[300:]) - Y[300:]) ** 2) < 0.1 * Y.var()
    assert caveat in fitted.caveat if caveat else not fitted.caveat
