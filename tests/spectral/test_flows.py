import numpy as np
import pytest
from scipy.integrate import solve_ivp

from relulab.spectral import factors, flow


def with_ode_solver(z, eigenvalue, times, depth, b0):
    """Gradient flow on a, b and β themselves, which knows nothing of the conserved quantities."""

    def descent(_, state):
        a, b, beta = state
        gradient = np.array([b**depth * beta, depth * a * b ** (depth - 1) * beta, a * b**depth])
        return gradient * (z - a * b**depth * beta)

    start = [np.sqrt(eigenvalue), b0, 0.0]
    return solve_ivp(descent, (0, times[-1]), start, "LSODA", times, rtol=1e-12, atol=1e-18).y


@pytest.mark.parametrize("depth", [0, 1, 2, 5])
@pytest.mark.parametrize("seed", range(8))
def test_the_factors_follow_an_ode_solver_and_so_conserve_what_it_does(depth, seed):
    random = np.random.default_rng([depth, seed])
    z, eigenvalue = random.choice([-1, 1]) * 10 ** random.uniform(-3, 0.5), 10 ** random.uniform(-8, 0.5)
    b0, times = random.uniform(0.1, 1.5), np.geomspace(1e-3, 1e5, 40)
    a, b, beta = with_ode_solver(z, eigenvalue, times, depth, b0)
    ours = factors(z, eigenvalue, times, depth, b0)
    np.testing.assert_allclose([ours.a, ours.b, ours.beta], [a, b, beta], rtol=1e-8)
    np.testing.assert_allclose(flow(z, eigenvalue, times, depth, b0), a * b**depth * beta, rtol=1e-8)
    np.testing.assert_allclose(ours.a**2 - beta**2, eigenvalue, atol=2e-8 * a[-1] ** 2)
    np.testing.assert_allclose(ours.b**2 - depth * beta**2, b0**2, atol=2e-8 * b[-1] ** 2)


def test_the_plain_flow_follows_an_ode_solver():
    beta = solve_ivp(lambda _, beta: 0.3 * (2 - 0.3 * beta), (0, 7), [0.0], rtol=1e-11, atol=1e-13).y[0, -1]
    assert flow(2, 0.09, 7, depth=None) == pytest.approx(0.3 * beta, rel=1e-9)


@pytest.mark.parametrize("depth", [None, 0, 1, 3])
def test_extremes_stay_between_zero_and_z(depth):
    z, eigenvalues = np.array([0, 1e-30, -1e-6, 1, 1e6])[:, None], np.array([0, 1e-150, 1e-20, 1, 1e8])
    theta = flow(z, eigenvalues, [1e300, 0, 1.0], depth, b0=0.01)
    assert theta.shape == (3, 5, 5)
    np.testing.assert_allclose(theta[0], z * (eigenvalues > 0), rtol=1e-9)
    assert not theta[1].any()
    assert np.all((theta[2] * z >= 0) & (np.abs(theta[2]) <= np.abs(z) * (1 + 1e-9)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"t": -1}, "t holds -1"),
        ({"eigenvalues": [1, -1]}, "eigenvalues holds -1"),
        ({"eigenvalues": [1, 2, 3]}, "one for each"),
        ({"depth": -1}, "depth must be"),
        ({"b0": 0}, "b0 must be"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        flow(**{"z": [1, 2], "eigenvalues": [1, 1], "t": 1, **arguments})
