"""Gradient flows that learn a kernel's eigenvalues."""

from relulab.spectral.flows import Factors, factors, flow
from relulab.spectral.regression import FlowPath, regression_flow
from relulab.spectral.risk import PowerLawModel, coordinate_risks, default_b0, fixed_stopping_time, validated_stop
from relulab.spectral.table_spectrum import Spectrum, spectrum

__all__ = [
    "Factors",
    "FlowPath",
    "PowerLawModel",
    "Spectrum",
    "coordinate_risks",
    "default_b0",
    "factors",
    "fixed_stopping_time",
    "flow",
    "regression_flow",
    "spectrum",
    "validated_stop",
]
