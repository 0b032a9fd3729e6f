"""What every exact search offers."""

from dataclasses import dataclass
from typing import Protocol

from numba import njit

from relulab.arrays import Array

# Sums may be reordered so that they vectorise; comparisons and infinities keep their meaning.
compiled = njit(cache=True, nogil=True, fastmath={"reassoc", "contract"}, error_model="numpy")


@dataclass(frozen=True)
class Peaks:
    """Unit neurons (K, m) at or near local maxima, and their values (K,)."""

    neurons: Array
    values: Array


class ExactSearch(Protocol):
    """A search over every activation pattern."""

    name: str

    def work(self, tasks: int) -> float:
        """Return the cost of one call, in flops of dense linear algebra that take as long."""

    def peaks(self, dual: Array, floor: float) -> Peaks:
        """Return neurons with values above ``floor``. If there is any such neuron, the best of all is among them."""
