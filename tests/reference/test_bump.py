import numpy as np
import pytest
from numpy.polynomial import legendre
from scipy.optimize import linprog

from relulab.reference import radial_bump
from relulab.reference.bump import RadialBump, relaxed_bump

TABLE = [
    (3, 16, 0.6250, 15.1),
    (5, 29.576655, 0.5015, 24.0),
    (7, 43.545414, 0.3984, 31.2),
    (15, 100.256749, 0.1890, 51.2),
    (31, 214.305150, 0.0612, 77.2),
]


@pytest.mark.parametrize(("d", "norm", "quarter", "relaxed"), TABLE)
def test_reference_values(d, norm, quarter, relaxed):
    bump = radial_bump(d)
    assert bump.norm == pytest.approx(norm, abs=1e-6)
    assert bump.profile(0.25) == pytest.approx(quarter, abs=5e-5)
    assert bump.least_cost(1e-3) == pytest.approx(relaxed, abs=0.06)


@pytest.mark.parametrize("d", [1, 3, 7, 15, 31])
def test_the_cost_matches_a_linear_program_over_all_kinks(d):
    """Vanishing outside the ball is a set of moment conditions on μ. The grid is refined around its own answer."""
    kinks, step = np.linspace(0, 1, 801), 1 / 800
    for _ in range(2):
        moments = np.vstack([legendre.legvander(kinks, d - 1)[:, ::2].T, kinks])
        program = linprog(
            np.ones(2 * len(kinks)), A_eq=np.hstack([moments, -moments]), b_eq=2 * np.eye(len(moments))[-1]
        )
        used = np.tile(kinks, 2)[program.x > 0]
        kinks = np.unique(np.clip(used[:, None] + step * np.linspace(-1, 1, 61), 0, 1))
    assert radial_bump(d).norm == pytest.approx(program.fun, rel=1e-6)


@pytest.mark.parametrize("d", [1, 3, 31, 101, 201])
def test_it_is_one_at_the_origin_and_zero_outside_the_ball(d):
    np.testing.assert_allclose(radial_bump(d).profile([0, 1, 1.3, 7]), [1, 0, 0, 0], atol=1e-9)


def test_the_profile_is_the_mean_of_real_neurons():
    bump, random = radial_bump(5), np.random.default_rng(0)
    directions = random.normal(size=(400_000, 5))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    point = np.array([0.1, -0.3, 0.2, 0.0, 0.25])
    outputs = 1 + np.maximum((directions @ point)[:, None] - bump.kinks, 0) @ bump.weights
    assert abs(outputs.mean() - bump.predict([point])[0, 0]) < 4 * outputs.std() / np.sqrt(len(outputs))


def test_a_larger_or_a_merely_average_residual_costs_less():
    bump = radial_bump(3)
    assert (
        bump.least_cost(0) > bump.least_cost(1e-4) > bump.least_cost(1e-2) > bump.least_cost(1e-2, measure="mean") > 0
    )
    assert bump.least_cost(1.0) == 0


@pytest.mark.parametrize(("d", "residual"), [(3, 0.05), (3, 1e-3), (31, 0.05)])
def test_the_least_cost_at_a_root_mean_square_meets_a_dual_bound(d, residual):
    """For any g and u, mean(u·g) ≥ mean(u) − cost(g) · max over kinks of |mean(u·neuron)|. Take u as the answer."""
    bump, radii = radial_bump(d), 1 + 6 * (np.arange(600) + 0.5) / 600
    relaxed = relaxed_bump(bump, residual, 7.0)
    assert np.sqrt(np.mean(relaxed.profile(radii) ** 2)) == pytest.approx(residual, rel=0.01)
    assert bump.least_cost(residual, measure="mean") < relaxed.norm < bump.least_cost(residual)
    assert bump.least_cost(residual, measure="rms") == relaxed.norm
    radii = np.geomspace(1, 7, 161)
    u = relaxed.profile(radii)
    neurons = [RadialBump(d, np.array([kink]), np.ones(1)).profile(radii) - 1 for kink in np.linspace(0, 7, 281)]
    largest = np.abs(np.trapezoid(u * np.array(neurons), radii)).max()
    assert np.trapezoid(u - u**2, radii) / largest == pytest.approx(relaxed.norm, rel=0.01)


@pytest.mark.parametrize("d", [0, 4, 2.5, 203])
def test_other_dimensions_are_refused(d):
    with pytest.raises(ValueError, match="d "):
        radial_bump(d)
