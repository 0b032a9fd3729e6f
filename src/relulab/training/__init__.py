"""Training in PyTorch Lightning. Nothing else in the package imports torch when it loads."""

from relulab.training.stopping import StopAtGap

__all__ = ["StopAtGap"]
