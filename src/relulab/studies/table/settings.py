"""The config blocks of a table study."""

from pydantic import Field, NonNegativeFloat, PositiveFloat

from relulab.studies.common.settings import (
    Count,
    Seed,
    Seeds,
    Tolerance,
    TrainSettings,
    VerifySettings,
)
from relulab.studies.common.source import TableSourceSettings
from relulab.studies.contract import Settings


class DataSettings(TableSourceSettings):
    """The table, and the share of rows that ``seed`` holds out of every fit."""

    source: str = Field(default="sklearn:linnerud", min_length=1)
    test_fraction: float = Field(default=0.25, ge=0, lt=1)
    seed: Seed = 0


class TableProblemSettings(Settings):
    """As in ``relulab.Problem``. Without ``lam``, validation chooses it."""

    lam: NonNegativeFloat | None = None
    skip: bool = True
    penalize_bias: bool = False


class ValidationSettings(Settings):
    """``seed`` splits the training rows into ``folds``; ``effort`` scales the work of the solves that prove nothing."""

    folds: int = Field(default=4, ge=2, le=100)
    seed: Seed = 0
    effort: PositiveFloat = 1.0


class TableTrainSettings(TrainSettings):
    width: Count = 128
    seeds: Seeds = 4
    steps: Count = 10_000
    lr: PositiveFloat = 1e-2
    final_lr: NonNegativeFloat | None = 1e-5


class TableVerifySettings(VerifySettings):
    trained_tol: Tolerance = 1e-2


class TableSettings(Settings):
    data: DataSettings = DataSettings()
    problem: TableProblemSettings = TableProblemSettings()
    validation: ValidationSettings = ValidationSettings()
    train: TableTrainSettings = TableTrainSettings()
    verify: TableVerifySettings = TableVerifySettings()
