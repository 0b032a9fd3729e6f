"""The stored results, evaluated on one grid, as the claims and the figures both need them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from relulab.arrays import Array
from relulab.convex.uniqueness import OptimalSet, optimal_set, optimal_set_of
from relulab.network import Network
from relulab.problem import Problem
from relulab.storage import read_npz
from relulab.studies.common import stored
from relulab.studies.common.cases import load_cases
from relulab.studies.contract import Job


@dataclass(frozen=True, eq=False)
class Runs:
    """One case: ``curves`` (seeds, m, T) are its trained networks on the grid, and ``gaps`` their certificates."""

    label: str
    problem: Problem
    optimum: Network
    curves: Array
    gaps: pd.DataFrame

    @property
    def certified(self) -> Array:
        """The curves of the runs that are proven optimal."""
        return self.curves[(self.gaps["status"] == "optimal").to_numpy()]

    def optima(self) -> OptimalSet:
        """Return all optima at the case's λ. This needs free biases."""
        return optimal_set_of(self.problem, self.optimum)

    def dots(self) -> Network:
        """Return the network that joins the labels by straight lines."""
        return optimal_set(self.problem.X, self.problem.Y).connect_the_dots()

    def share_of_range(self, differences: Array) -> float:
        """Return the largest of ``differences`` (…, T), each as a share of the range of its task's labels."""
        ranges = np.ptp(self.problem.Y, axis=0)
        return float(np.max(np.abs(differences) / np.where(ranges > 0, ranges, 1.0)))


@dataclass(frozen=True, eq=False)
class Results:
    """``grid`` (m,) spans the points, and ``kernel_fit`` (m, 2) is the Sobolev fit of the two tasks on it."""

    grid: Array
    kernel_fit: Array
    cases: dict[str, Runs]
    risks: pd.DataFrame


def load_results(job: Job) -> Results:
    train, verify, kernel = (job.inputs[step] for step in ("train", "verify", "kernel"))
    sobolev, cases = read_npz(kernel / "sobolev.npz"), {}
    for name, case in load_cases(job.inputs["data"]).items():
        curves = np.stack([network.predict(sobolev["x"]) for network in stored.load_trained(train, name).values()])
        optimum, gaps = stored.load_optimum(verify, name), stored.load_trained_gaps(verify, name)
        cases[name] = Runs(case.label, case.problem, optimum, curves, gaps)
    risks = pd.read_csv(kernel / "risks.csv")
    return Results(sobolev["x"], sobolev["fit"], cases, risks)
