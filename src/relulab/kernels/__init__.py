"""Kernels, and the one ridge solver that fits with any of them."""

from relulab.kernels.neurons import NeuronKernel
from relulab.kernels.protocol import FeatureKernel, Kernel
from relulab.kernels.ridge import RidgeFit, fit_ridge
from relulab.kernels.sobolev import SobolevKernel
from relulab.kernels.tangent import ntk

__all__ = ["FeatureKernel", "Kernel", "NeuronKernel", "RidgeFit", "SobolevKernel", "fit_ridge", "ntk"]
