"""How the models compare on the held-out rows. Targets are pooled in units of their standard deviation."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from relulab.arrays import Array
from relulab.studies.table.stored import MODEL_LABELS, Fits, SplitTable

# Below this mean square, two fits differ only by the solver's tolerance.
_SAME = 1e-10


@dataclass(frozen=True)
class Gain:
    """The fall in mean squared error from one model to another, with its 95% interval."""

    mean: float
    low: float
    high: float

    @property
    def is_positive(self) -> bool | None:
        """None when the interval leaves the sign open."""
        if self.low > _SAME:
            return True
        return False if self.high <= _SAME else None


def gain_over_linear(table: SplitTable, fits: Fits) -> Gain | None:
    """Compare the best network with the linear fit by a paired t interval; that needs two held-out rows."""
    linear, best = (_squares(table, fits.at_rows[model], table.Y) for model in ("linear", "best"))
    gains = linear - best
    if len(gains) < 2:
        return None
    reach = stdtrit(len(gains) - 1, 0.975) * gains.std(ddof=1) / np.sqrt(len(gains))
    return Gain(float(gains.mean()), float(gains.mean() - reach), float(gains.mean() + reach))


def share_explained(table: SplitTable, fits: Fits, model: str) -> float | None:
    """Return 1 − ‖model − best‖² / ‖linear − best‖²: how much of what the network adds to a plane ``model`` has too.

    It is None without held-out rows, or if the network adds nothing.
    """
    added = _squares(table, fits.at_rows["linear"], fits.at_rows["best"])
    if added.size == 0 or added.mean() <= _SAME:
        return None
    return float(1 - _squares(table, fits.at_rows[model], fits.at_rows["best"]).mean() / added.mean())


def error_table(table: SplitTable, fits: Fits) -> pd.DataFrame:
    """Return each target's root mean squared error by model, on held-out rows or, without any, on training rows."""
    rows = table.held_out if table.held_out.any() else ~table.held_out
    guesses = {MODEL_LABELS[model]: values[rows] for model, values in fits.at_rows.items()}
    guesses["training mean"] = table.y_scaling.mean
    errors = {label: np.sqrt(np.mean((values - table.Y[rows]) ** 2, axis=0)) for label, values in guesses.items()}
    return pd.DataFrame({"target": table.targets, **errors})


def _squares(table: SplitTable, first: Array, second: Array) -> Array:
    return np.mean(((first - second)[table.held_out] / table.y_scaling.scale) ** 2, axis=1)
