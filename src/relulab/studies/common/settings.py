"""The config blocks that studies share. A study subclasses one to give it other defaults."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat

from relulab.studies.contract import Settings


def _distinct(seeds: tuple[int, ...]) -> tuple[int, ...]:
    if not seeds or len(set(seeds)) < len(seeds):
        raise ValueError("list at least one seed, and each seed once")
    return seeds


Count = Annotated[int, Field(gt=0)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]
Seeds = Count | Annotated[tuple[Seed, ...], AfterValidator(_distinct)]
Tolerance = Annotated[float, Field(gt=0, lt=1)]


class ProblemSettings(Settings):
    """The weight decay and the architecture, as in ``relulab.Problem``."""

    lam: NonNegativeFloat = 1e-3
    skip: bool = True
    penalize_bias: bool = False


class CaseTrainSettings(Settings):
    """What one case trains with in place of the study's settings; a key left out or null changes nothing."""

    width: Count | None = None
    seeds: Seeds | None = None
    steps: Count | None = None
    lr: PositiveFloat | None = None
    final_lr: NonNegativeFloat | None = None
    gain: PositiveFloat | None = None


class EnsembleSettings(Settings):
    """What every block that trains networks has."""

    width: Count = 64
    seeds: Seeds = 8
    precision: Literal[32, 64] = 32
    device: str = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    # Left out of a result's record, so that changing it reruns nothing.
    jobs: int = Field(default=1, gt=0, le=10_000, exclude=True)

    def job_count(self) -> int:
        return self.jobs

    def uses_gpu(self) -> bool:
        return self.device != "cpu"

    def seed_list(self) -> list[int]:
        return list(range(self.seeds) if isinstance(self.seeds, int) else self.seeds)


class TrainSettings(EnsembleSettings):
    """The arguments of ``relulab.train``. ``seeds`` is a list, or a count k that stands for 0 to k − 1.

    The cases and seeds are spread over ``jobs`` jobs.
    """

    steps: Count = 20_000
    lr: PositiveFloat = 1e-3
    final_lr: NonNegativeFloat | None = None
    gain: PositiveFloat = 1.0
    optimizer: Literal["adam", "gd", "sgd", "momentum", "lbfgs"] = "adam"
    momentum: float = Field(default=0.9, ge=0, lt=1)
    batch_size: Count | None = None
    cases: dict[str, CaseTrainSettings] = Field(default_factory=dict)

    def for_case(self, name: str) -> "TrainSettings":
        """Return these settings with the overrides of the case ``name`` applied."""
        overrides = self.cases.get(name, CaseTrainSettings()).model_dump(exclude_none=True)
        return self.model_copy(update={**overrides, "cases": {}})


class VerifySettings(Settings):
    """Each problem is solved to the gap ``tol``, within ``effort`` times the usual budget of work.

    A trained network counts as optimal if its gap is at most ``trained_tol``.
    """

    tol: Tolerance = 1e-6
    trained_tol: Tolerance = 1e-3
    effort: PositiveFloat = 1.0
