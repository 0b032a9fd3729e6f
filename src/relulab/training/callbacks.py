"""What watches an ensemble between Lightning steps."""

import sys
import time
from datetime import timedelta
from typing import Any

import numpy as np
import pytorch_lightning as pl

from relulab.training.ensemble import Ensemble

_QUIET_SECONDS = 5.0
_TERMINAL_INTERVAL, _LOG_INTERVAL = 0.5, 10.0


class RefuseDivergence(pl.Callback):
    """End the fit with an error once a network is no longer finite."""

    def on_train_batch_end(self, trainer: pl.Trainer, ensemble: Any, *_: Any) -> None:
        finite = ensemble.vectors.isfinite().all(dim=1)
        # A squared gradient that overflows freezes Adam at finite weights.
        for state in ensemble.optimizer_state():
            finite &= state.isfinite().flatten(1).all(dim=1)
        if not finite.all():
            seeds = [seed for seed, is_finite in zip(ensemble.seeds, finite, strict=True) if not is_finite]
            raise ValueError(
                f"training diverged by step {int(ensemble.steps_done):,} for seeds {seeds}; lower lr (now "
                f"{ensemble.recipe.lr:g}) or gain, or scale X and Y to about unit size"
            )


class Progress(pl.Callback):
    """Report on standard error: one line that updates on a terminal, a line every ten seconds anywhere else.

    Nothing is shown for the first ``delay`` seconds.
    """

    def __init__(self, delay: float = _QUIET_SECONDS) -> None:
        self._delay = delay
        self._shown_width = 0

    def on_train_start(self, trainer: pl.Trainer, ensemble: Any) -> None:
        self._terminal = sys.stderr.isatty()
        self._started, self._first_step = time.monotonic(), int(ensemble.steps_done)
        self._due = self._started + self._delay

    def on_train_batch_end(self, trainer: pl.Trainer, ensemble: Any, *_: Any) -> None:
        if time.monotonic() >= self._due and self._first_step < int(ensemble.steps_done) < ensemble.recipe.steps:
            self._show(ensemble)
            self._due = time.monotonic() + (_TERMINAL_INTERVAL if self._terminal else _LOG_INTERVAL)

    def on_train_end(self, trainer: pl.Trainer, ensemble: Any) -> None:
        if self._shown_width or self._delay == 0:
            self._show(ensemble)
            self._end_line()

    def on_exception(self, *_: Any) -> None:
        self._end_line()

    def _show(self, ensemble: Ensemble) -> None:
        done, steps = int(ensemble.steps_done), ensemble.recipe.steps
        elapsed = time.monotonic() - self._started
        if done < steps:
            timing = f"{timedelta(seconds=round(elapsed * (steps - done) / max(1, done - self._first_step)))} left"
        else:
            timing = f"took {timedelta(seconds=round(elapsed))}"
        line = f"step {done:,} of {steps:,}, median objective {np.median(ensemble.objectives()):.6g}, {timing}"
        sys.stderr.write(f"\r{line:<{self._shown_width}}" if self._terminal else f"{line}\n")
        sys.stderr.flush()
        self._shown_width = len(line)

    def _end_line(self) -> None:
        if self._shown_width and self._terminal:
            sys.stderr.write("\n")
