"""Read and split the table, and pose the problems: all targets together, and those that the kernels learn from."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from relulab.data.bundled import credit, is_bundled
from relulab.data.scaling import Scaling, hold_out
from relulab.data.table import Table, read_table
from relulab.problem import LARGEST_VALUE, Problem
from relulab.studies.common.cases import Case, save_cases
from relulab.studies.common.settings import ProblemSettings
from relulab.studies.contract import Job
from relulab.studies.table.settings import DataSettings
from relulab.studies.table.stored import ALL_TARGETS, HALF_ROWS, SplitTable, without_target

# An exact search costs the square of the rows, and each target costs one more solve.
LIMITS = {"rows": 5_000, "features": 200, "targets": 30}


def run(job: Job, data: DataSettings, problem: ProblemSettings) -> None:
    table = split_table(data)
    X, Y = table.x_scaling.apply(table.X[~table.held_out]), table.y_scaling.apply(table.Y[~table.held_out])
    if problem.lam == 0:
        _check_interpolable(data.source, table)
    whole = Problem(X, Y, problem.lam, problem.skip, problem.penalize_bias)
    cases = [Case(ALL_TARGETS, "all targets" if len(table.targets) > 1 else f"target {table.targets[0]}", whole)]
    if len(table.targets) > 1:
        for task, name in enumerate(table.targets):
            others = replace(whole, Y=np.delete(Y, task, axis=1))
            cases.append(Case(without_target(task), f"without {name}, for its kernel", others, trained=False))
    else:
        half = ~hold_out(len(X), 0.5, data.seed)
        cases.append(Case(HALF_ROWS, "half the rows, for the kernel", replace(whole, X=X[half], Y=Y[half]), False))
    table.save(job.out)
    save_cases(job.out, cases)


def split_table(data: DataSettings) -> SplitTable:
    place = data.source if is_bundled(data.source) else data.locate()
    table = read_table(place, data.targets, data.features)
    _check_limits(data.source, table)
    held_out = hold_out(len(table.X), data.test_fraction, data.seed)
    source = credit(data.source) if is_bundled(data.source) else Path(place).name
    scalings = Scaling.of(table.X[~held_out]), Scaling.of(table.Y[~held_out])
    return SplitTable(source, table.features, table.targets, table.X, table.Y, held_out, *scalings)


def _check_limits(source: str, table: Table) -> None:
    for part, size in {"rows": len(table.X), "features": len(table.features), "targets": len(table.targets)}.items():
        if size > LIMITS[part]:
            raise ValueError(f"{source} gives {size:,} {part}, but a table study takes {LIMITS[part]:,}; use fewer")
    for name, column in zip(table.features + table.targets, np.hstack([table.X, table.Y]).T, strict=True):
        if np.abs(column).max() > LARGEST_VALUE:
            raise ValueError(f"{source}, column {name!r} has values beyond ±{LARGEST_VALUE:g}; rescale it")


def _check_interpolable(source: str, table: SplitTable) -> None:
    rows = np.flatnonzero(~table.held_out)
    _, first, group = np.unique(table.X[rows], axis=0, return_index=True, return_inverse=True)
    twins = rows[first[group.ravel()]]
    for clash in np.flatnonzero((table.Y[rows] != table.Y[twins]).any(axis=1)):
        raise ValueError(
            f"{source}: data rows {twins[clash] + 1} and {rows[clash] + 1} have equal features but different targets, "
            "so no function interpolates them; use lam > 0"
        )
