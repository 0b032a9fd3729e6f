"""Gradient flows that learn a kernel's eigenvalues."""

from relulab.spectral.flows import Factors, factors, flow

__all__ = ["Factors", "factors", "flow"]
