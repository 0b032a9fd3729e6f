"""How networks are trained: every choice but the problem and the seeds."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from relulab.arrays import Array, as_count, as_number

OPTIMIZERS = ("adam", "sgd")


def as_seeds(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise ValueError(f"seeds must list the seeds, such as [0] or range(8), not {seeds!r}")
    checked = [as_count(seed, "each of the seeds", least=0) for seed in seeds]
    if not checked:
        raise ValueError("seeds is empty; list at least one, such as [0]")
    return checked


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The fields mean what the arguments of ``relulab.train`` mean."""

    width: int
    steps: int
    lr: float
    final_lr: float | None = None
    gain: float = 1.0
    optimizer: str = "adam"
    momentum: float = 0.9
    batch_size: int | None = None
    precision: int = 32

    def __post_init__(self) -> None:
        for name in ("width", "steps") if self.batch_size is None else ("width", "steps", "batch_size"):
            object.__setattr__(self, name, as_count(getattr(self, name), name))
        for name in ("lr", "gain"):
            object.__setattr__(self, name, as_number(getattr(self, name), name))
        for name in ("momentum",) if self.final_lr is None else ("momentum", "final_lr"):
            object.__setattr__(self, name, as_number(getattr(self, name), name, allow_zero=True))
        if self.momentum >= 1:
            raise ValueError(f"momentum must be below 1, not {self.momentum}")
        if self.optimizer not in OPTIMIZERS:
            raise ValueError(f"optimizer must be one of {OPTIMIZERS}, not {self.optimizer!r}")
        if self.precision not in (32, 64):
            raise ValueError(f"precision must be 32 or 64, not {self.precision!r}")

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float32 if self.precision == 32 else np.float64)

    def is_full_batch(self, n: int) -> bool:
        return self.batch_size is None or self.batch_size >= n

    def rates(self, start: int, stop: int) -> Array:
        """Return the learning rate of each step from ``start`` up to ``stop``, counting from 0."""
        final = self.lr if self.final_lr is None else self.final_lr
        return final + (self.lr - final) * (1 + np.cos(np.pi * np.arange(start, stop) / self.steps)) / 2
