"""The objective as the command line states it: by ``--lam``, or by a script's loss and weight decay."""

from dataclasses import dataclass
from typing import Any

from relulab.cli.columns import Data
from relulab.conventions import DECAYS, LOSSES, loss_scale, problem_options
from relulab.problem import Problem

DEFAULT_LAM = 1e-3
HOW_TO_STATE = (
    "--weight-decay with --loss (mean for MSELoss, or sum) and --decay (all for torch's default, weights, or "
    "weights+hidden-bias)"
)


@dataclass(frozen=True)
class Convention:
    lam: float | None
    penalize_bias: bool
    weight_decay: float | None
    loss: str | None
    decay: str | None
    free_skip: bool

    def __post_init__(self) -> None:
        theirs = {"--weight-decay": self.weight_decay, "--loss": self.loss, "--decay": self.decay}
        missing = [flag for flag, value in theirs.items() if value is None]
        if len(missing) == len(theirs) and not self.free_skip:
            return
        if self.lam is not None or self.penalize_bias:
            raise ValueError(f"state the problem once: either --lam and --penalize-bias, or {HOW_TO_STATE}")
        if missing:
            raise ValueError(f"the problem depends on {' and '.join(missing)} too; give {HOW_TO_STATE}")

    @property
    def is_stated(self) -> bool:
        return self.lam is not None or self.weight_decay is not None

    def problem(self, data: Data, skip: bool) -> Problem:
        if self.weight_decay is None:
            return Problem(data.X, data.Y, DEFAULT_LAM if self.lam is None else self.lam, skip, self.penalize_bias)
        options = problem_options(
            data.Y,
            weight_decay=self.weight_decay,
            loss=str(self.loss),
            decay=str(self.decay),
            free_skip=self.free_skip and skip,
        )
        return Problem(data.X, data.Y, skip=skip, **options)

    def record(self, problem: Problem) -> dict[str, Any] | None:
        """Return the user's own convention, if any, with the factor that turns our objective into theirs."""
        if self.weight_decay is None:
            return None
        decayed = DECAYS[str(self.decay)] + (", not the skip" if problem.skip and self.free_skip else "")
        return {
            "weight_decay": self.weight_decay,
            "loss": self.loss,
            "decay": self.decay,
            "description": f"{LOSSES[str(self.loss)]}, weight_decay = {self.weight_decay:g} on {decayed}",
            "scale": loss_scale(str(self.loss), *problem.Y.shape),
        }
