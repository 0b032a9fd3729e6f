"""Minimisers that are known in closed form."""

from relulab.reference.bump import RadialBump, radial_bump

__all__ = ["RadialBump", "radial_bump"]
