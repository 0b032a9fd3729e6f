"""What every kernel must do."""

import numpy as np
import pytest

from relulab.kernels import (
    ConvolutionalTangentKernel,
    DenseTangentKernel,
    FeatureKernel,
    FiniteTangentKernel,
    FourierKernel,
    MaskingKernel,
    NeuronKernel,
    SobolevKernel,
    fit_ridge,
    hidden_ntk,
    ntk,
)

_rng = np.random.default_rng(0)
KERNELS = {
    "sobolev": (SobolevKernel(-0.5), 1),
    "ntk": (ntk, 3),
    "dense": (DenseTangentKernel(3), 3),
    "convolutional": (ConvolutionalTangentKernel((2, 2, 1), (1, 2)), 4),
    "finite": (FiniteTangentKernel(np.random.default_rng(0).normal(size=(50, 3)), np.ones(50)), 3),
    "fourier": (FourierKernel.sobolev(2, 3), 2),
    "hidden ntk": (hidden_ntk, 3),
    "masking": (MaskingKernel(np.random.default_rng(0).normal(size=(40, 3)), np.arange(40.0)), 3),
    "few neurons": (NeuronKernel(_rng.normal(size=(4, 2)), _rng.normal(size=4), _rng.random(4)), 2),
    "many neurons": (NeuronKernel(_rng.normal(size=(40, 2)), _rng.normal(size=40), _rng.random(40)), 2),
    "no neurons": (NeuronKernel(np.zeros((0, 2)), [], []), 2),
}
pytestmark = pytest.mark.parametrize(("kernel", "d"), KERNELS.values(), ids=KERNELS)


def test_is_a_symmetric_semidefinite_function_of_pairs(kernel, d):
    X = np.random.default_rng(1).normal(size=(12, d))
    X[3], X[4] = X[2], 0
    gram = kernel(X, X)
    np.testing.assert_allclose(gram, gram.T, atol=1e-13)
    np.testing.assert_allclose(kernel(X[:5], X[4:]), gram[:5, 4:], atol=1e-13)
    assert np.linalg.eigvalsh(gram)[0] > -1e-12
    if isinstance(kernel, FeatureKernel):
        np.testing.assert_allclose(kernel.features(X) @ kernel.features(X).T, gram, atol=1e-13)


@pytest.mark.parametrize("free", ["none", "constant", "affine"])
def test_ridge_solves_the_bordered_system(kernel, d, free):
    rng = np.random.default_rng(2)
    X, Y, Z, lam = rng.normal(size=(12, d)), rng.normal(size=(12, 2)), rng.normal(size=(5, d)), 0.01
    r = {"none": 0, "constant": 1, "affine": d + 1}[free]
    B, B_new = (np.column_stack([np.ones(len(points)), points])[:, :r] for points in (X, Z))
    system = np.block([[kernel(X, X) + 12 * lam * np.eye(12), B], [B.T, np.zeros((r, r))]])
    expected = np.hstack([kernel(Z, X), B_new]) @ np.linalg.solve(system, np.vstack([Y, np.zeros((r, 2))]))
    np.testing.assert_allclose(fit_ridge(kernel, X, Y, lam, free=free).predict(Z), expected, atol=1e-10)


def test_refuses_bad_points(kernel, d):
    with pytest.raises(ValueError, match="Z has shape"):
        kernel(np.ones((2, d)), np.ones((2, d + 1)))
    with pytest.raises(ValueError, match=r"X\[0, 0\] is NaN"):
        kernel(np.full((2, d), np.nan), np.ones((2, d)))
