"""Kernels, and the one ridge solver that fits with any of them."""

from relulab.kernels.masking import MaskingKernel
from relulab.kernels.neurons import NeuronKernel
from relulab.kernels.protocol import FeatureKernel, Kernel
from relulab.kernels.ridge import RidgeFit, fit_ridge
from relulab.kernels.sobolev import SobolevKernel
from relulab.kernels.tangent import hidden_ntk, ntk

__all__ = [
    "FeatureKernel",
    "Kernel",
    "MaskingKernel",
    "NeuronKernel",
    "RidgeFit",
    "SobolevKernel",
    "fit_ridge",
    "hidden_ntk",
    "ntk",
]
