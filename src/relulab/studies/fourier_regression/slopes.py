"""The exponents s in error ∝ n^(−s), and the values that are known for the default wave."""

import numpy as np
import pandas as pd

from relulab.arrays import Array
from relulab.studies.common.flow_names import PLAIN, TWO_FACTORS

PUBLISHED = {PLAIN: 0.31, TWO_FACTORS: 0.65}
# Mean errors at the best time by (method, n), from a separate implementation.
REFERENCE = {(PLAIN, 160): 0.50, (TWO_FACTORS, 160): 0.053, (PLAIN, 400): 0.20, (TWO_FACTORS, 400): 0.021}


def slopes(errors: pd.DataFrame, method: str, rule: str) -> Array:
    """Return a slope for each draw. Draws are independent, so their spread gives an interval."""
    chosen = errors[(errors["method"] == method) & (errors["rule"] == rule)]
    logs = np.log(chosen.pivot(index="n", columns="draw", values="error"))
    return -np.polyfit(np.log(logs.index), logs, 1)[0]
