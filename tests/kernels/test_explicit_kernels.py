import numpy as np
import pytest

from relulab.kernels import NeuronKernel, SobolevKernel, fit_ridge, ntk
from relulab.network import Network


def test_ntk_is_the_gradient_product_of_a_wide_network():
    rng, width = np.random.default_rng(0), 200_000
    X = rng.normal(size=(5, 3))
    X[4] = -X[0]
    inputs, v = X @ rng.normal(size=(3, width)), rng.normal(size=width)
    outer, inner = np.maximum(inputs, 0), (inputs > 0) * v
    sampled = (outer @ outer.T + (inner @ inner.T) * (X @ X.T)) / width
    norms = np.linalg.norm(X, axis=1)
    assert np.abs((ntk(X, X) - sampled) / np.outer(norms, norms)).max() < 0.015
    np.testing.assert_allclose(np.diag(ntk(X, X)), norms**2, rtol=1e-14)


@pytest.mark.parametrize("offset", [0, 1e8])
@pytest.mark.parametrize("free", ["none", "constant"])
def test_sobolev_interpolant_connects_the_dots(offset, free):
    rng = np.random.default_rng(1)
    x, y, grid = np.sort(rng.normal(size=9)) + offset, rng.normal(size=9), np.linspace(-3, 3, 50) + offset
    fit = fit_ridge(SobolevKernel(x[0]), x, y, 0, free=free)
    np.testing.assert_allclose(fit.predict(grid)[:, 0], np.interp(grid, x, y), atol=1e-10)


@pytest.mark.parametrize(("penalize_bias", "norm"), [(False, 3), (True, 5)])
def test_neuron_kernel_weights_unit_neurons_by_their_cost(penalize_bias, norm):
    network = Network([[3.0], [0.0], [1.0]], [4.0, 0.0, 1.0], [[1.2, 1.6], [1.0, 1.0], [0.0, 0.0]])
    kernel = NeuronKernel.from_network(network, penalize_bias)
    np.testing.assert_allclose(kernel.weights, [2 * norm])
    np.testing.assert_allclose(kernel([1.0], [2.0, -2.0]), [[2 * 7 * 10 / norm, 0]])


def test_neuron_kernel_refuses_negative_weights():
    with pytest.raises(ValueError, match=r"weights\[1\] is -1"):
        NeuronKernel([1.0, 2.0], [0, 0], [1, -1])
