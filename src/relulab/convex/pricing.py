"""Which neurons to add next, and what can be proved about all the others."""

from dataclasses import dataclass

import numpy as np

from relulab.arrays import Array
from relulab.convex.budget import Budget
from relulab.convex.coordinates import Geometry
from relulab.convex.search import spectral
from relulab.convex.search.ascent import ascend
from relulab.convex.search.line import LineSearch
from relulab.convex.search.plane import PlaneSearch
from relulab.convex.search.protocol import ExactSearch, Peaks

_FRESH_SITES = 24


@dataclass(frozen=True)
class Price:
    """Neurons (K, m) worth adding, the best value seen, and a proven bound ``sigma`` on every neuron's value."""

    neurons: Array
    best: float
    sigma: float
    method: str


def exact_search(geometry: Geometry) -> ExactSearch | None:
    if geometry.dimension == 1 and geometry.free_bias:
        return LineSearch(geometry)
    if geometry.dimension == 2:
        return PlaneSearch(geometry)
    return None


class Pricer:
    def __init__(self, geometry: Geometry, exact: ExactSearch | None, budget: Budget) -> None:
        self._geometry, self._exact, self._budget = geometry, exact, budget
        self._random = np.random.default_rng(0)
        # Neurons are near each other when their pre-activations on the data are.
        self._metric = np.linalg.qr(geometry.points, mode="r").T

    def price(self, dual: Array, neurons: Array) -> Price:
        """Look for neurons with a value above 1, given those in use."""
        sites = np.vstack([neurons, self._random_neurons(_FRESH_SITES)])
        if self._exact is not None:
            peaks = self._exact.peaks(dual, 1.0)
            self._budget.spend(self._exact.work(dual.shape[1]))
            sigma, method = peaks.values.max(initial=1.0), self._exact.name
        else:
            peaks, work = ascend(self._geometry, dual, sites, 20 + 4 * self._geometry.dimension)
            self._budget.spend(work)
            sigma, method = spectral.spectral_bound(self._geometry, dual), spectral.NAME
        return Price(self._spread(peaks, sites), peaks.values.max(initial=1.0), sigma, method)

    def _random_neurons(self, count: int) -> Array:
        """Return unit neurons whose hyperplanes pass through random points."""
        points = self._geometry.points
        through = points[self._random.integers(len(points), size=count)]
        neurons = self._random.standard_normal(through.shape)
        neurons -= through * (np.sum(neurons * through, axis=1) / np.sum(through**2, axis=1))[:, None]
        return self._geometry.normalise(neurons)

    def _spread(self, peaks: Peaks, sites: Array) -> Array:
        """Keep the best peak near each site: the highest peaks alone would all stand on one hill."""
        order = np.argsort(-peaks.values, kind="stable")[: np.count_nonzero(peaks.values > 1)]
        candidates = peaks.neurons[order]
        if len(sites) == 0:
            return candidates
        directions = sites @ self._metric
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        closeness = candidates @ self._metric @ directions.T
        nearest = np.argmax(np.abs(closeness) if self._geometry.symmetric else closeness, axis=1)
        return candidates[np.sort(np.unique(nearest, return_index=True)[1])]
