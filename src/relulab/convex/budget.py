"""When a solve must stop: on counted work, which repeats exactly, or on the clock if the caller sets a limit."""

import time


class Budget:
    """Work is counted in flops of dense linear algebra, of which one core does about 2e10 a second."""

    def __init__(self, work: float, time_limit: float | None = None) -> None:
        self.work, self.spent = work, 0.0
        self._time_limit, self._started = time_limit, time.perf_counter()

    def spend(self, work: float) -> None:
        self.spent += work

    @property
    def used(self) -> float:
        """The share of the budget that is gone."""
        if self._time_limit is None:
            return self.spent / self.work
        return (time.perf_counter() - self._started) / self._time_limit

    @property
    def exhausted(self) -> bool:
        return self.used >= 1
