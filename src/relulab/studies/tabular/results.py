"""Accuracies, their paired intervals, and the counts of wins, ties and losses."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from relulab.arrays import Array
from relulab.studies.tabular.stored import SCORES_FILE

MODELS = {
    "learned": "learned kernel",
    "tangent": "tangent kernel",
    "sampled": "same gates, equal weights",
    "network": "trained network",
    "linear": "linear ridge",
}
RIVALS = tuple(MODELS)[1:]
# Far below one row's share of any mean accuracy, and far above rounding.
_TIE = 1e-9


@dataclass(frozen=True)
class Estimate:
    """Means with the half-widths of their 95% intervals."""

    mean: Array
    reach: Array

    @classmethod
    def of(cls, values: Array, overlap: Array | float = 0.0) -> "Estimate":
        """Return t intervals along the last axis, widened as by Nadeau and Bengio for splits that share rows.

        ``overlap`` is the ratio of test to training rows. One value alone gives a reach of NaN.
        """
        count, mean = values.shape[-1], values.mean(axis=-1)
        if count < 2:
            return cls(mean, np.nan * mean)
        return cls(mean, stdtrit(count - 1, 0.975) * values.std(axis=-1, ddof=1) * np.sqrt(1 / count + overlap))

    def counts(self) -> tuple[int, int, int]:
        """Count the means above, at and below zero."""
        return _counts(self.mean, _TIE)

    def clear_counts(self) -> tuple[int, int, int]:
        """Count the intervals above, around and below zero."""
        return _counts(self.mean, self.reach + _TIE)


@dataclass(frozen=True)
class Scores:
    """A row for each table, split and model."""

    frame: pd.DataFrame

    @classmethod
    def load(cls, inputs: Mapping[str, Path]) -> "Scores":
        return cls(pd.concat([pd.read_csv(inputs[step] / SCORES_FILE) for step in ("kernel", "train")]))

    def column(self, model: str, name: str) -> Array:
        """Return one stored column as (tables, splits)."""
        rows = self.frame[self.frame["model"] == model]
        return rows.pivot(index="table", columns="split", values=name).to_numpy(np.float64)

    def accuracy(self, model: str, part: str = "test") -> Array:
        """Return the percentage (tables, splits) of correct "test" or "training" rows."""
        return 100 * self.column(model, f"{part}_correct") / self.column(model, f"{part}_rows")

    def lead(self, rival: str, part: str = "test") -> Array:
        """Return the learned kernel's accuracy less the rival's, (tables, splits)."""
        return self.accuracy("learned", part) - self.accuracy(rival, part)

    def by_table(self, values: Array) -> Estimate:
        overlap = self.column("learned", "test_rows") / self.column("learned", "training_rows")
        return Estimate.of(values, overlap[:, 0])

    def overall_lead(self, rival: str) -> Estimate:
        """Return the mean lead in test accuracy, with each table as one observation."""
        return Estimate.of(self.lead(rival).mean(axis=1))


def _counts(means: Array, margin: Array | float) -> tuple[int, int, int]:
    above, below = int(np.sum(means > margin)), int(np.sum(means < -margin))
    return above, means.size - above - below, below
