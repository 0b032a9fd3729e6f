"""The files of implicit_bias, beside those of the shared cases, sweep and verify step.

data/     source.json, fresh.npz
verify/   excess.csv, convergence.csv, <trial>/seed_<s>_certificate.json
"""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from relulab.arrays import Array
from relulab.storage import read_json, read_npz, write_json, write_npz, write_text
from relulab.studies.common.sweep_stored import load_runs

FREE, PENALISED = "free_biases", "penalised_biases"
EXCESS_COLUMNS = ("trial", "seed", "step", "seminorm", "least_cost", "excess", "least_excess", "exact")


@dataclass(frozen=True)
class Source:
    """Where the data came from, and fresh points ``X`` (m, d) with labels ``Y`` (m, T) that no fit has seen."""

    published: bool
    description: str
    features: list[str]
    targets: list[str]
    X: Array
    Y: Array

    def save(self, data: Path) -> None:
        names = "published", "description", "features", "targets"
        write_json(data / "source.json", {name: getattr(self, name) for name in names})
        write_npz(data / "fresh.npz", {"X": self.X, "Y": self.Y})

    @classmethod
    def load(cls, data: Path) -> "Source":
        fresh = read_npz(data / "fresh.npz")
        return cls(**read_json(data / "source.json"), X=fresh["X"], Y=fresh["Y"])


def save_rows(verify: Path, name: str, rows: pd.DataFrame) -> None:
    write_text(verify / f"{name}.csv", rows.to_csv(index=False, lineterminator="\n"))


def load_convergence(verify: Path) -> pd.DataFrame:
    """Return n, lam, error, cost, width, gap and status for the optimum of each sample."""
    return pd.read_csv(verify / "convergence.csv")


def load_excess(train: Path, verify: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the sweep's runs with their final excess, and with that at each measured step.

    Both add ``method``: the optimiser, with its batch size if the sweep tries several.
    """
    runs = load_runs(train)
    several = runs.groupby("optimizer")["batch_size"].transform("nunique") > 1
    runs["method"] = runs["optimizer"].mask(several, runs["optimizer"] + ", batch " + runs["batch_size"].astype(str))
    types = {"trial": str, "seed": int, "step": int, **dict.fromkeys(EXCESS_COLUMNS[3:-1], float)}
    along = runs.merge(pd.read_csv(verify / "excess.csv", dtype=types), on=["trial", "seed"])
    last = along.loc[(along["step"] == along["steps"]) & ~along["diverged"], list(EXCESS_COLUMNS)]
    return runs.merge(last, on=["trial", "seed"], how="left"), along
