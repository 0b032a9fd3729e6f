"""What watches an ensemble between Lightning steps."""

import sys
from datetime import timedelta
from typing import Any

import numpy as np
import pytorch_lightning as pl

from relulab.progress import StatusLine
from relulab.training.ensemble import Ensemble


class RefuseDivergence(pl.Callback):
    """End the fit with an error once a network is no longer finite."""

    def on_train_batch_end(self, trainer: pl.Trainer, ensemble: Any, *_: Any) -> None:
        finite = ensemble.finite()
        if not finite.all():
            seeds = [seed for seed, is_finite in zip(ensemble.seeds, finite, strict=True) if not is_finite]
            raise ValueError(
                f"training diverged by step {int(ensemble.steps_done):,} for seeds {seeds}; lower lr (now "
                f"{ensemble.recipe.lr:g}) or gain, or scale X and Y to about unit size"
            )


class StopOnceAllDiverged(pl.Callback):
    def on_train_batch_end(self, trainer: pl.Trainer, ensemble: Any, *_: Any) -> None:
        trainer.should_stop |= not ensemble.finite().any()


class Progress(pl.Callback):
    """Report the step and the median objective on a ``StatusLine``, which says what ``enabled`` means."""

    def __init__(self, enabled: bool | None = None) -> None:
        self._enabled = enabled
        self._status = StatusLine(False)

    def on_train_start(self, trainer: pl.Trainer, ensemble: Any) -> None:
        self._status, self._first_step = StatusLine(self._enabled), int(ensemble.steps_done)
        if self._first_step and self._enabled is not False:
            print(f"resuming from step {self._first_step:,} of {ensemble.recipe.steps:,}", file=sys.stderr, flush=True)

    def on_train_batch_end(self, trainer: pl.Trainer, ensemble: Any, *_: Any) -> None:
        done, steps = int(ensemble.steps_done), ensemble.recipe.steps
        if self._status.due and self._first_step < done < steps:
            left = self._status.elapsed * (steps - done) / (done - self._first_step)
            self._status.show(f"{_state(ensemble)}, {timedelta(seconds=round(left))} left")

    def on_train_end(self, trainer: pl.Trainer, ensemble: Any) -> None:
        self._status.finish(f"{_state(ensemble)}, took {timedelta(seconds=round(self._status.elapsed))}")

    def on_exception(self, *_: Any) -> None:
        self._status.finish()


def _state(ensemble: Ensemble) -> str:
    done, steps = int(ensemble.steps_done), ensemble.recipe.steps
    return f"step {done:,} of {steps:,}, median objective {np.median(ensemble.objectives()):.6g}"
