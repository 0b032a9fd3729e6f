"""Training in PyTorch Lightning. Nothing else in the package imports torch when it loads."""

from relulab.training.recipe import Recipe
from relulab.training.runs import Run, train_runs
from relulab.training.stopping import StopAtGap

__all__ = ["Recipe", "Run", "StopAtGap", "train_runs"]
