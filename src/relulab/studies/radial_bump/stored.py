"""Where the verify step of radial_bump keeps its results.

verify/           runs.csv: a row of ``RUN_COLUMNS`` for each run, whose measures are empty if it diverged
verify/           along.csv: a row of ``ALONG_COLUMNS`` for each snapshot and final network
verify/<trial>/   seed_<s>_profile.npz: radii, and at each the mean, spread, exact and relaxed profile
"""

from pathlib import Path

import pandas as pd

from relulab.studies.common.stored import seed_name

COSTS = ("peak", "residual", "cost", "least_cost", "excess")
SHAPES = ("spread", "distance_to_exact", "distance_to_relaxed")
RUN_COLUMNS = ("trial", "d", "method", "seed", "diverged", "exact_cost", *COSTS, *SHAPES)
ALONG_COLUMNS = ("trial", "d", "method", "seed", "step", *COSTS)


def profile_path(verify: Path, trial: str, seed: int) -> Path:
    return verify / trial / f"{seed_name(seed)}_profile.npz"


def load_rows(verify: Path, name: str) -> pd.DataFrame:
    return pd.read_csv(verify / f"{name}.csv", dtype={"method": str}, keep_default_na=False, na_values=[""])
