"""How the hot loops are compiled and cached."""

from pathlib import Path
from typing import Any

from numba import njit

from relulab.arrays import Array

# Sums may be reordered so that they vectorise; comparisons and infinities keep their meaning.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")
compiled_strictly = njit(cache=True, nogil=True, error_model="numpy")


@compiled
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


def follow_source(callee: Any, caller: Any) -> None:
    """Drop the cached code of the module of ``caller`` if the file of ``callee`` is newer, which numba overlooks."""
    edited = Path(callee.py_func.__code__.co_filename).stat().st_mtime
    module = Path(caller.py_func.__code__.co_filename).stem
    for index in Path(caller.stats.cache_path).glob(f"{module}.*.nbi"):
        try:
            if index.stat().st_mtime < edited:
                index.unlink()
        except FileNotFoundError:  # another process was first
            continue
