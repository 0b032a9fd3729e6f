"""Refuse, before any fit, a table that the study cannot take."""

import numpy as np
from numpy.typing import NDArray

from relulab.data.table import Table
from relulab.problem import LARGEST_VALUE
from relulab.studies.table.sizes import INTERPOLATED_ROWS, LIMITS


def check_table(source: str, table: Table, held_out: NDArray[np.bool_], lam: float | None) -> None:
    for part, size in {"rows": len(table.X), "features": len(table.features), "targets": len(table.targets)}.items():
        if size > LIMITS[part]:
            counting = ", counting each level of a text column" if table.categories and part != "rows" else ""
            raise ValueError(
                f"{source} gives {size:,} {part}{counting}, but a table study takes {LIMITS[part]:,}; use fewer"
            )
    for name, column in zip(table.features + table.targets, np.hstack([table.X, table.Y]).T, strict=True):
        if np.abs(column).max() > LARGEST_VALUE:
            raise ValueError(f"{source}, column {name!r} has values beyond ±{LARGEST_VALUE:g}; rescale it")
    if lam == 0:
        _check_interpolable(source, table, np.flatnonzero(~held_out))


def _check_interpolable(source: str, table: Table, rows: NDArray[np.intp]) -> None:
    if len(rows) > INTERPOLATED_ROWS:
        raise ValueError(
            f"{source} gives {len(rows):,} training rows, but a table study interpolates at most "
            f"{INTERPOLATED_ROWS:,}; use lam > 0"
        )
    _, first, group = np.unique(table.X[rows], axis=0, return_index=True, return_inverse=True)
    twins = rows[first[group.ravel()]]
    for clash in np.flatnonzero((table.Y[rows] != table.Y[twins]).any(axis=1)):
        raise ValueError(
            f"{source}: rows {table.rows[twins[clash]]} and {table.rows[rows[clash]]} have equal features but "
            "different targets, so no function interpolates them; use lam > 0"
        )
