"""What every exact search offers."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from relulab.arrays import Array


@dataclass(frozen=True)
class Peaks:
    """Unit neurons (K, m) at or near local maxima, and their values (K,)."""

    neurons: Array
    values: Array

    @property
    def best(self) -> float:
        """The largest value, or 1 if that is more: only values above 1 matter to a solve."""
        return float(self.values.max(initial=1.0))

    def join(self, other: "Peaks") -> "Peaks":
        return Peaks(np.vstack([self.neurons, other.neurons]), np.concatenate([self.values, other.values]))


class ExactSearch(Protocol):
    """A search over every activation pattern."""

    name: str

    def work(self, tasks: int) -> float:
        """Return the cost of one call, in flops of dense linear algebra that take as long."""

    def memory(self, tasks: int) -> float:
        """Return the bytes that the search will hold."""

    def peaks(self, dual: Array, floor: float) -> Peaks:
        """Return neurons with values above ``floor``. If there is any such neuron, the best of all is among them."""
