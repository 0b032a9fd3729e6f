import cvxpy as cp
import numpy as np
import pytest

import relulab
from relulab import Certificate, GatedNetwork, solve_gated
from relulab.convex import largest_useful_lam
from tests.awkward import KINDS, awkward_points


def draw(n, d, count, tasks, kind="generic"):
    random = np.random.default_rng([n, d, count, tasks])
    return awkward_points(kind, n, d, random), random.normal(size=(n, tasks)), random.normal(size=(count, d))


def with_cvxpy(X, Y, gates, lam, squared=False):
    units = [cp.Variable((X.shape[1], Y.shape[1])) for _ in gates]
    errors = cp.sum_squares(
        sum((X * (X @ gate >= 0)[:, None]) @ unit for gate, unit in zip(gates, units, strict=True)) - Y
    )
    cost = sum(cp.norm(unit, "fro") for unit in units)
    objective = errors + lam * cp.square(cost) if squared else errors / (2 * len(X)) + lam * cost
    return cp.Problem(cp.Minimize(objective)).solve(solver="CLARABEL", tol_gap_rel=1e-10, tol_gap_abs=1e-10)


@pytest.mark.parametrize("sizes", [(12, 3, 10, 1), (12, 3, 10, 3), (150, 3, 6, 2), (150, 1, 4, 1), (8, 2, 200, 1)])
def test_agrees_with_cvxpy(sizes):
    X, Y, gates = draw(*sizes)
    solution, expected = solve_gated(X, Y, gates, 1e-2, tol=1e-9), with_cvxpy(X, Y, gates, 1e-2)
    assert solution.certificate.status == "optimal"
    assert solution.network.objective(X, Y, 1e-2) == pytest.approx(expected, rel=1e-7)
    np.testing.assert_allclose(solution.weights, solution.network.unit_costs(), atol=1e-7)


@pytest.mark.parametrize("kind", KINDS)
def test_the_gap_closes_on_awkward_points_and_no_network_is_below_the_bound(kind):
    X, Y, gates = draw(15, 3, 12, 2, kind)
    solution = solve_gated(X, Y, gates, 1e-2 * largest_useful_lam(X, Y, gates))
    assert solution.certificate.status == "optimal"
    random, U = np.random.default_rng(0), solution.network.U
    for size in np.repeat([1e-6, 1e-3, 1], 5):
        rival = GatedNetwork(gates, U + size * np.abs(U).max() * random.normal(size=U.shape))
        assert rival.objective(X, Y, solution.certificate.problem["lam"]) >= solution.certificate.lower_bound
    assert solution.judge(rival).status == "suboptimal"


def test_reweighting_descends_to_the_same_optimum_and_is_honest_when_cut_short():
    X, Y, gates = draw(12, 3, 10, 2)
    optimum = solve_gated(X, Y, gates, 1e-2, tol=1e-10).certificate.objective
    slow = solve_gated(X, Y, gates, 1e-2, method="reweighting", tol=1e-8)
    assert slow.certificate.objective == pytest.approx(optimum, rel=1e-8)
    assert np.all(np.diff(slow.history) < 1e-14)
    cut = solve_gated(X, Y, gates, 1e-2, method="reweighting", max_iterations=2).certificate
    assert cut.status == "undecided"
    assert cut.lower_bound < optimum < cut.objective


def test_the_squared_penalty_is_kernel_learning_on_the_simplex_and_matches_the_group_lasso():
    X, Y, gates = draw(12, 3, 10, 2)
    group = solve_gated(X, Y, gates, 1e-2, tol=1e-11)
    lam = 12 * 1e-2 / group.network.cost()
    squared = solve_gated(X, Y, gates, lam, penalty="squared", tol=1e-10)
    assert squared.certificate.status == "optimal"
    assert squared.certificate.objective == pytest.approx(with_cvxpy(X, Y, gates, lam, squared=True), rel=1e-7)
    np.testing.assert_allclose(squared.network.predict(X), group.network.predict(X), atol=1e-8)
    masks = X @ gates.T >= 0
    kernel = (masks * squared.weights) @ masks.T * (X @ X.T)
    assert squared.weights.sum() == pytest.approx(1)
    ridge_value = lam * np.vdot(Y, np.linalg.solve(kernel + lam * np.eye(12), Y))
    assert ridge_value == pytest.approx(squared.certificate.objective, rel=1e-8)


def test_units_appear_just_below_the_largest_useful_lam():
    X, Y, gates = draw(12, 3, 10, 1)
    largest = largest_useful_lam(X, Y, gates)
    assert solve_gated(X, Y, gates, 1.0001 * largest).network.cost() == 0
    assert solve_gated(X, Y, gates, 0.99 * largest).network.cost() > 0


def test_the_certificate_names_its_gates_and_both_survive_storage(tmp_path):
    X, Y, gates = draw(12, 3, 10, 1)
    solution = solve_gated(X, Y, gates)
    solution.certificate.save(tmp_path / "certificate.json")
    solution.network.save(tmp_path / "network.npz")
    assert "for these 10 gates only" in str(Certificate.load(tmp_path / "certificate.json"))
    fresh = np.random.default_rng(0).normal(size=(5, 3))
    by_hand = sum(
        (fresh @ gate >= 0)[:, None] * (fresh @ unit) for gate, unit in zip(gates, solution.network.U, strict=True)
    )
    np.testing.assert_allclose(GatedNetwork.load(tmp_path / "network.npz").predict(fresh), by_hand)
    with pytest.raises(ValueError, match="other gates"):
        solution.judge(GatedNetwork(-gates, solution.network.U))
    with pytest.raises(ValueError, match="gated network"):
        relulab.check(solution.certificate, solution.network, X, Y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"gates": np.ones((4, 2))}, "3 columns but the gates have 2"),
        ({"gates": np.ones((0, 3))}, "at least one gate"),
        ({"lam": 0}, "lam must be"),
        ({"method": "admm"}, "method must be"),
        ({"start": [1, 2]}, "each of the 10 gates"),
    ],
)
def test_bad_input_is_named(arguments, message):
    X, Y, gates = draw(12, 3, 10, 1)
    with pytest.raises(ValueError, match=message):
        solve_gated(**{"X": X, "Y": Y, "gates": gates, **arguments})


@pytest.mark.parametrize("seed", [8, 17, 28])  # where repeating a solve changes the sign at a bracket's end
def test_the_squared_penalty_keeps_a_true_bound_on_badly_scaled_columns(seed):
    random = np.random.default_rng(seed)
    X, Y, gates = (random.normal(size=(count, 3)) for count in (60, 60, 2))
    X *= [1e6, 1e-3, 1e6]
    features = np.hstack([X * (X @ gate >= 0)[:, None] for gate in gates])
    units = np.linalg.solve(features.T @ features + 0.02 * np.eye(6), features.T @ Y)
    rival = np.sum((features @ units - Y) ** 2) + 0.01 * np.linalg.norm(units.reshape(2, -1), axis=1).sum() ** 2
    assert 0 <= solve_gated(X, Y, gates, 0.01, penalty="squared").certificate.lower_bound <= rival
