"""Lightning modules that train one network per seed, side by side, with many optimiser steps per Lightning step."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytorch_lightning as pl
import torch

from relulab.arrays import Array
from relulab.network import Network
from relulab.problem import Problem
from relulab.training.compiled import CompiledAdam, Floats, adam_coefficients, blocked
from relulab.training.isolation import flushed_subnormals
from relulab.training.layout import Layout
from relulab.training.recipe import Recipe

# Multiplications per network in one Lightning step: about a tenth of a second.
_CHUNK_WORK = 500_000_000
_EVEN_RECORDS = 50


def recorded_steps(steps: int) -> list[int]:
    """Return the steps that the history holds: 0, the powers of two early on, then even intervals to the last."""
    even = {-(-steps * index // _EVEN_RECORDS) for index in range(_EVEN_RECORDS + 1)}
    return sorted(even | {2**power for power in range((steps // _EVEN_RECORDS).bit_length())})


class Ensemble(pl.LightningModule):
    """The networks, their step count and their history. A subclass says how to take steps.

    The count and the history are buffers, so a checkpoint holds them and a callback can read them.
    """

    steps_done: torch.Tensor
    records: torch.Tensor
    # What a step costs beyond its arithmetic, in multiplications.
    step_overhead: int

    def __init__(self, problem: Problem, recipe: Recipe, seeds: Sequence[int], layout: Layout | None = None) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.layout, self.recipe, self.seeds = layout or Layout(problem, recipe.width), recipe, list(seeds)
        self.vectors = torch.nn.Parameter(self._tensor(np.stack([self.layout.initial(s, recipe.gain) for s in seeds])))
        self.recorded_steps, self.last_step = recorded_steps(recipe.steps), recipe.steps
        self.register_buffer("steps_done", torch.from_numpy(np.zeros((), np.int64)))
        self.register_buffer("records", torch.from_numpy(np.zeros((len(self.recorded_steps), len(seeds), 2))))
        rows = min(self.layout.n, recipe.batch_size or self.layout.n)
        work = (3 * rows + 10) * self.layout.size + self.step_overhead
        self.chunk = max(1, _CHUNK_WORK // work)

    def advance(self, start: int, stop: int) -> None:
        """Take every network from step ``start`` to step ``stop``."""
        raise NotImplementedError

    def optimizer_state(self) -> list[torch.Tensor]:
        """Return the optimiser's running averages, each with one network per leading index."""
        raise NotImplementedError

    def train_dataloader(self) -> range:
        # A fit that is already over still gets one idle batch, so that its callbacks start and end.
        return range(max(1, -(-(self.last_step - int(self.steps_done)) // self.chunk)))

    def training_step(self, batch: int) -> None:
        done = int(self.steps_done)
        end = min(done + self.chunk, self.last_step)
        if done == 0:
            self._record(0)
        for stop in [step for step in self.recorded_steps if done < step < end] + [end] * (done < end):
            self.advance(done, stop)
            self._record(stop)
            done = stop
        self.steps_done.fill_(done)

    def networks(self) -> list[Network]:
        return [self.layout.network(vector) for vector in self.vectors.numpy(force=True)]

    def objectives(self) -> Array:
        """Return loss + λ · cost (S,) for the networks as they are now."""
        loss, cost = self._measure().T
        with np.errstate(all="ignore"):
            return loss + self.layout.problem.lam * cost

    def history(self) -> pd.DataFrame:
        """Return the columns seed, step, loss, cost and objective, up to the current step."""
        done = int(self.steps_done)
        steps = [step for step in self.recorded_steps if step < done] + [done]
        records = np.concatenate([self.records.numpy(force=True)[: len(steps) - 1], self._measure()[None]])
        loss, cost = records.T.reshape(2, -1)
        columns = {"seed": np.repeat(self.seeds, len(steps)), "step": np.tile(steps, len(self.seeds))}
        return pd.DataFrame({**columns, "loss": loss, "cost": cost, "objective": loss + self.layout.problem.lam * cost})

    def _measure(self) -> Array:
        with np.errstate(all="ignore"):
            return self.layout.loss_and_cost(self.vectors.numpy(force=True))

    def _record(self, step: int) -> None:
        if step in self.recorded_steps:
            self.records[self.recorded_steps.index(step)] = torch.from_numpy(self._measure())

    def _tensor(self, values: Array) -> torch.Tensor:
        return torch.from_numpy(values.astype(self.recipe.dtype))


class CompiledEnsemble(Ensemble):
    """Full-batch Adam on the CPU. Each network is stepped alone, so ``threads`` changes only the time taken."""

    moments: torch.Tensor
    step_overhead = 10_000

    def __init__(self, problem: Problem, recipe: Recipe, seeds: Sequence[int], threads: int = 1) -> None:
        super().__init__(problem, recipe, seeds)
        self.threads = min(threads, len(seeds))
        self.register_buffer("moments", self._tensor(np.zeros((len(seeds), 2, self.layout.size))))

    def configure_optimizers(self) -> None:
        return None

    def optimizer_state(self) -> list[torch.Tensor]:
        return [self.moments]

    def on_train_start(self) -> None:
        layout = self.layout
        inputs, labels = (blocked(layout, rows, self.recipe.dtype) for rows in (layout.inputs, layout.labels))
        states = zip(self.vectors.detach().numpy(), self.moments.numpy(), strict=True)
        self._steppers = [CompiledAdam(layout, inputs, labels, vector, moments) for vector, moments in states]

    def advance(self, start: int, stop: int) -> None:
        coefficients = adam_coefficients(self.recipe.rates(start, stop), start, self.recipe.dtype)
        if self.threads == 1:
            self._advance_share(0, coefficients)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            list(pool.map(self._advance_share, range(self.threads), [coefficients] * self.threads))

    def _advance_share(self, thread: int, coefficients: Floats) -> None:
        with flushed_subnormals():
            for stepper in self._steppers[thread :: self.threads]:
                stepper.advance(coefficients)


class AutogradEnsemble(Ensemble):
    """Any optimiser of the recipe, on full or mini-batches, on any device."""

    inputs: torch.Tensor
    labels: torch.Tensor
    decay: torch.Tensor
    step_overhead = 5_000_000

    def __init__(self, problem: Problem, recipe: Recipe, seeds: Sequence[int], layout: Layout | None = None) -> None:
        super().__init__(problem, recipe, seeds, layout)
        layout = self.layout
        for name, values in {"inputs": layout.inputs, "labels": layout.labels, "decay": layout.decay()}.items():
            self.register_buffer(name, self._tensor(values), persistent=False)
        self._epoch, self._order = -1, torch.empty(0)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimizer == "adam":
            return torch.optim.Adam([self.vectors], lr=self.recipe.lr)
        return torch.optim.SGD([self.vectors], lr=self.recipe.lr, momentum=self.recipe.momentum)

    def optimizer_state(self) -> list[torch.Tensor]:
        return [value for value in self.trainer.optimizers[0].state[self.vectors].values() if value.ndim]

    def advance(self, start: int, stop: int) -> None:
        optimizer = self.trainer.optimizers[0]
        with flushed_subnormals():
            for step, rate in enumerate(self.recipe.rates(start, stop).tolist(), start):
                (gradient,) = torch.autograd.grad(self._total_loss(step), self.vectors)
                self.vectors.grad = gradient + self.decay * self.vectors.detach()
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()

    def _total_loss(self, step: int) -> torch.Tensor:
        """Return the sum of the networks' losses on their rows for this step."""
        hidden, output = self.layout.layers(self.vectors)
        batches = self._batches(step)
        if self.device.type != "cpu":
            return self._loss(hidden, output, slice(None) if batches is None else batches)
        # One product per network, because a batched product rounds by a network's place in the batch.
        rows = [slice(None)] * len(hidden) if batches is None else batches
        return torch.stack([self._loss(*network) for network in zip(hidden, output, rows, strict=True)]).sum()

    def _loss(self, hidden: torch.Tensor, output: torch.Tensor, rows: torch.Tensor | slice) -> torch.Tensor:
        """Return ‖f(X) − Y‖²/2m on m ``rows``, for one network or summed over a leading axis of networks."""
        inputs = self.inputs[rows]
        activations = torch.relu(inputs @ hidden.mT)
        free_columns = inputs[..., -self.layout.free :].expand(*activations.shape[:-1], -1)
        errors = torch.cat([activations, free_columns], dim=-1) @ output - self.labels[rows]
        return errors.square().sum() / (2 * inputs.shape[-2])

    def _batches(self, step: int) -> torch.Tensor | None:
        """Return each network's rows (S, m), which depend on its seed and the step alone; None means all rows."""
        n, size = self.layout.n, self.recipe.batch_size
        if size is None or size >= n:
            return None
        # Rows left over from a pass sit it out: a short last batch would give them more weight than the rest.
        epoch, position = divmod(step, n // size)
        if epoch != self._epoch:
            orders = [np.random.default_rng([seed, epoch + 1]).permutation(n) for seed in self.seeds]
            self._epoch, self._order = epoch, torch.from_numpy(np.stack(orders)).to(self.device)
        return self._order[:, position * size : (position + 1) * size]
