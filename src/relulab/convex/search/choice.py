"""The exact search for a geometry, if one can end and fit in memory."""

from relulab.convex.coordinates import Geometry
from relulab.convex.search.faces import FaceSearch
from relulab.convex.search.line import LineSearch
from relulab.convex.search.plane import PlaneSearch
from relulab.convex.search.protocol import ExactSearch
from relulab.convex.search.workers import Workers

MAX_SEARCH_BYTES = 1.2e9


def exact_search(geometry: Geometry, tasks: int, max_work: float, workers: Workers) -> ExactSearch | None:
    """Return the search over all patterns, unless its first call would take more than ``max_work``."""
    search: ExactSearch
    if geometry.dimension == 1 and geometry.free_bias:
        return LineSearch(geometry)
    if geometry.dimension == 2:
        search = PlaneSearch(geometry, workers)
    # With 40 coordinates even the fewest points have 2⁴⁰ patterns.
    elif 2 < geometry.dimension < 40:
        search = FaceSearch(geometry, workers)
    else:
        return None
    return search if search.memory(tasks) <= MAX_SEARCH_BYTES and search.work(tasks) <= max(max_work, 1e8) else None
