"""Fit the Sobolev kernel to the two tasks, and measure the risk of its fit, connect-the-dots, on noisy labels."""

import numpy as np

from relulab.kernels.ridge import fit_ridge
from relulab.kernels.sobolev import SobolevKernel
from relulab.storage import write_npz, write_text
from relulab.studies.common.cases import load_cases
from relulab.studies.connect_the_dots.noise import risk_table
from relulab.studies.connect_the_dots.settings import NoiseSettings
from relulab.studies.contract import Job

_GRID_POINTS = 1401


def run(job: Job, noise: NoiseSettings) -> None:
    problem = load_cases(job.inputs["data"])["two_tasks"].problem
    x = problem.X[:, 0]
    grid = np.union1d(x, np.linspace(x.min(), x.max(), _GRID_POINTS))
    fit = fit_ridge(SobolevKernel(x.min()), x, problem.Y, 0.0, free="none")
    write_npz(job.out / "sobolev.npz", {"x": grid, "fit": fit.predict(grid)})
    write_text(job.out / "risks.csv", risk_table(noise).to_csv(index=False, lineterminator="\n"))
