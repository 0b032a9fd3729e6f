import cvxpy as cp
import numpy as np
import pytest

import relulab
from relulab import GatedNetwork, solve_gated
from relulab.convex import enumerate_gates, gates_from_network, sample_gates, tangent_gates, to_relu
from relulab.kernels import MaskingKernel, fit_ridge, hidden_ntk
from tests import oracles
from tests.awkward import awkward_points

KINDS = ("generic", "repeated", "collinear", "lattice", "constant")


def with_ones(X):
    return np.column_stack([X, np.ones(len(X))])


def patterns(X, gates):
    return sorted(map(tuple, gates @ X.T >= 0))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_enumeration_finds_the_patterns_that_linear_programs_do(kind, d):
    X = awkward_points(kind, 7, d, np.random.default_rng(d))
    expected = sorted(map(tuple, oracles.activation_patterns(X) > 0))
    assert patterns(with_ones(X), enumerate_gates(with_ones(X))) == expected
    assert set(patterns(with_ones(X), sample_gates(with_ones(X), 300))) <= set(expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 2, 3])
def test_the_exact_weights_sum_the_masking_kernels_to_the_tangent_kernel(kind, d):
    X = awkward_points(kind, 12, d, np.random.default_rng(d))
    gates, weights = tangent_gates(X)
    assert weights.sum() == pytest.approx(1, abs=1e-10)
    np.testing.assert_allclose(MaskingKernel(gates, weights)(X, X), hidden_ntk(X, X), atol=1e-9)


def test_sampled_weights_do_so_within_their_error():
    X, samples = np.random.default_rng(0).normal(size=(9, 6)), 40_000
    error = MaskingKernel(*tangent_gates(X, samples=samples))(X, X) - hidden_ntk(X, X)
    assert 0 < np.max(np.abs(error / (X @ X.T))) < 5 * 0.5 / np.sqrt(samples)


def test_too_many_patterns_are_refused_at_once():
    with pytest.raises(ValueError, match="sample_gates"):
        enumerate_gates(np.random.default_rng(0).normal(size=(500, 10)))


def test_the_optimum_is_ridge_with_its_masking_kernel_also_off_the_data():
    random = np.random.default_rng(1)
    (X, fresh), Y = random.normal(size=(2, 20, 3)), random.normal(size=(20, 2))
    network = solve_gated(X, Y, sample_gates(X, 30), 1e-2, tol=1e-12).network
    ridge = fit_ridge(MaskingKernel.from_network(network), X, Y, 1e-2, free="none")
    np.testing.assert_allclose(ridge.predict(fresh), network.predict(fresh), atol=1e-8)


def test_a_networks_own_gates_can_only_improve_on_it():
    random = np.random.default_rng(2)
    X, Y = random.normal(size=(15, 2)), random.normal(size=(15, 1))
    network = relulab.Network(random.normal(size=(6, 2)), random.normal(size=6), random.normal(size=(6, 1)))
    gates = gates_from_network(network)
    same = GatedNetwork(gates, gates[:, :, None] * network.V[:, None])
    np.testing.assert_allclose(same.predict(with_ones(X)), network.predict(X))
    assert solve_gated(with_ones(X), Y, gates).judge(same).status == "suboptimal"


@pytest.mark.parametrize("tasks", [1, 3])
def test_conversion_keeps_the_training_outputs(tasks):
    random = np.random.default_rng(tasks)
    X = random.normal(size=(60, 5))
    gated = GatedNetwork(random.normal(size=(4, 5)), random.normal(size=(4, 5, tasks)))
    conversion = to_relu(gated, X)
    np.testing.assert_allclose(conversion.network.predict(X), gated.predict(X), atol=1e-9)
    assert conversion.growth == pytest.approx(conversion.network.cost() / gated.cost())
    assert conversion.growth > 2


def test_conversion_is_as_cheap_as_a_cone_program_makes_it():
    random = np.random.default_rng(3)
    X, (gate, unit) = random.normal(size=(30, 4)), random.normal(size=(2, 4))
    normals, q = np.sign(X @ gate)[:, None] * X, cp.Variable(4)
    least = cp.Problem(
        cp.Minimize(cp.norm(q + unit) + cp.norm(q)), [normals @ (q + unit) >= 0, normals @ q >= 0]
    ).solve()
    assert to_relu(GatedNetwork([gate], [unit]), X).network.cost() == pytest.approx(least, rel=1e-5)
    assert to_relu(GatedNetwork([gate], [-2 * gate]), X).growth == pytest.approx(1)
