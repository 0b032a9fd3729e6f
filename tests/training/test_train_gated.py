import numpy as np
import pandas as pd
import pytest

from relulab import solve_gated, train_gated

RANDOM = np.random.default_rng(0)
X, Y, GATES = RANDOM.normal(size=(12, 3)), RANDOM.normal(size=(12, 2)), RANDOM.normal(size=(6, 3))


@pytest.mark.parametrize("tasks", [1, 2])
def test_training_reaches_the_convex_value(tasks, tmp_path):
    labels, history = Y[:, :tasks], tmp_path / "history.csv"
    (network,) = train_gated(X, labels, GATES, 0.03, seeds=[0], steps=1000, lr=0.05, history=history)
    certificate = solve_gated(X, labels, GATES, 0.03).judge(network)
    assert certificate.status == "optimal"
    objectives = pd.read_csv(history)["objective"]
    assert objectives.iloc[0] > objectives.iloc[-1] == pytest.approx(certificate.objective)


def test_a_seed_fixes_its_network_whatever_is_trained_beside_it():
    alone, together = (train_gated(X, Y, GATES, seeds=seeds, steps=10, batch_size=5) for seeds in ([3], [0, 3]))
    np.testing.assert_array_equal(alone[0].U, together[1].U)
    assert not np.allclose(together[0].U, together[1].U)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gates": GATES[:, :2]}, "3 columns but the gates have 2"),
        ({"gates": GATES[:0]}, "at least one gate"),
        ({"optimizer": "sgd", "lr": 1e3}, "diverged"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        train_gated(**{"X": X, "Y": Y, "gates": GATES, "seeds": [0], "steps": 30, **arguments})
