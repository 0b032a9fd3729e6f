"""When a solve must stop: on counted work, which repeats exactly, or on the clock if the caller sets a limit."""

import time

# Work is counted in flops of dense linear algebra, of which one core does about this many a second.
WORK_PER_SECOND = 2e10


class OutOfTime(Exception):
    """The time limit passed in the middle of a search."""


class Budget:
    def __init__(self, work: float, time_limit: float | None = None) -> None:
        self.work = work if time_limit is None else time_limit * WORK_PER_SECOND
        self.spent, self.timed = 0.0, time_limit is not None
        self._started = time.perf_counter()

    def spend(self, work: float) -> None:
        self.spent += work

    @property
    def used(self) -> float:
        """The share of the budget that is gone."""
        return ((time.perf_counter() - self._started) * WORK_PER_SECOND if self.timed else self.spent) / self.work

    @property
    def remaining(self) -> float:
        return (1 - self.used) * self.work

    @property
    def exhausted(self) -> bool:
        return self.used >= 1

    def check_clock(self) -> None:
        if self.timed and self.exhausted:
            raise OutOfTime
