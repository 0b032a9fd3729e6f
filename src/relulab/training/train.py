"""Train two-layer ReLU networks with weight decay."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pytorch_lightning as pl
import torch
from numpy.typing import ArrayLike

from relulab.arrays import as_count
from relulab.network import Network
from relulab.problem import Problem
from relulab.storage import PathLike, write_text
from relulab.training.callbacks import Progress, RefuseDivergence
from relulab.training.checkpoint import Checkpoint
from relulab.training.ensemble import AutogradEnsemble, CompiledEnsemble, Ensemble
from relulab.training.fit import fit
from relulab.training.recipe import Recipe, as_seeds

# Weights, gradients, Adam's moments and working copies come to about 60 bytes a parameter.
MAX_PARAMETERS = 200_000_000


def train(
    X: ArrayLike,
    Y: ArrayLike,
    lam: float = 1e-3,
    *,
    width: int = 64,
    seeds: Iterable[int] = range(8),
    steps: int = 20_000,
    lr: float = 1e-3,
    final_lr: float | None = None,
    skip: bool = True,
    penalize_bias: bool = False,
    gain: float = 1.0,
    optimizer: str = "adam",
    momentum: float = 0.9,
    batch_size: int | None = None,
    precision: int = 32,
    device: str = "cpu",
    threads: int | None = None,
    progress: bool | None = None,
    history: PathLike | None = None,
    checkpoint: PathLike | None = None,
    callbacks: Sequence[pl.Callback] = (),
) -> list[Network]:
    """Minimise ‖f(X) − Y‖²/2n + (lam/2)(‖W‖² + ‖V‖²) from each seed, and return the networks in the seeds' order.

    Args:
        X: The points (n, d); a vector is one input.
        Y: The labels (n, T); a vector is one task.
        lam: The weight decay, coupled to the gradient. At 0 the networks only fit the data.
        width: Hidden neurons in each network.
        seeds: One network is trained for each; a seed fixes its start and its mini-batches.
        steps: Optimiser steps.
        lr: The learning rate.
        final_lr: If given, the rate falls from ``lr`` to this along half a cosine wave.
        skip: Add a free linear term.
        penalize_bias: Decay the hidden biases too.
        gain: Scales the first weights; 1 is the scale of ``torch.nn.Linear``.
        optimizer: "adam" or "sgd".
        momentum: Used by "sgd"; 0 gives plain gradient descent.
        batch_size: Rows per step; all of them by default.
        precision: 32 or 64 bits while training. The networks returned are float64.
        device: "cpu", "cuda" or "cuda:<index>".
        threads: Seeds trained at once by full-batch Adam on the CPU; by default torch's thread count.
        progress: Report on standard error always, never, or by default once a fit has taken five seconds.
        history: A CSV file to write, with the columns seed, step, loss, cost and objective.
        checkpoint: A file that the fit is saved to as it goes, and resumed from if it exists.
        callbacks: Lightning callbacks, such as ``relulab.training.StopAtGap``. A batch is many optimiser steps.

    Raises:
        ValueError: For bad input, a damaged checkpoint or one of another fit, or if a network diverges.
    """
    problem = Problem(X, Y, lam, skip, penalize_bias)
    recipe = Recipe(
        width=width,
        steps=steps,
        lr=lr,
        final_lr=final_lr,
        gain=gain,
        optimizer=optimizer,
        momentum=momentum,
        batch_size=batch_size,
        precision=precision,
    )
    seeds, device = as_seeds(seeds), str(device)
    threads = torch.get_num_threads() if threads is None else as_count(threads, "threads")
    _check_size(problem, recipe, len(seeds))
    if not isinstance(callbacks, Sequence) or not all(isinstance(each, pl.Callback) for each in callbacks):
        raise ValueError(f"callbacks must list Lightning callbacks, such as [StopAtGap(solution)], not {callbacks!r}")
    _check_files(history=history, checkpoint=checkpoint)

    ensemble: Ensemble
    if optimizer == "adam" and recipe.is_full_batch(len(problem.X)) and device == "cpu":
        ensemble = CompiledEnsemble(problem, recipe, seeds, threads)
    else:
        ensemble = AutogradEnsemble(problem, recipe, seeds)
    saving = [] if checkpoint is None else [Checkpoint(Path(checkpoint), ensemble, callbacks, device)]
    reporting = Progress(None if progress is None else bool(progress))
    fit(ensemble, [RefuseDivergence(), *callbacks, *saving, reporting], device)
    if history is not None:
        write_text(history, ensemble.history().to_csv(index=False, lineterminator="\n"))
    return ensemble.networks()


def _check_size(problem: Problem, recipe: Recipe, count: int) -> None:
    for name, array in (("X", problem.X), ("Y", problem.Y)):
        if np.abs(array).max() > float(np.finfo(recipe.dtype).max) / 2:
            raise ValueError(f"{name} has values too large for precision={recipe.precision}; rescale it")
    parameters = count * recipe.width * (problem.X.shape[1] + 1 + problem.Y.shape[1])
    if parameters > MAX_PARAMETERS:
        raise ValueError(
            f"{count} networks of width {recipe.width:,} have {parameters:,} parameters, and the limit is "
            f"{MAX_PARAMETERS:,}; lower the width, or train fewer seeds per call"
        )


def _check_files(**files: PathLike | None) -> None:
    """Refuse now what would otherwise fail late in the fit, and lose it."""
    taken = set()
    for name, given in files.items():
        if given is None:
            continue
        if not isinstance(given, str | os.PathLike):
            raise ValueError(f"{name} must be the path of a file, not {given!r}")
        path = Path(given)
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if path.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise ValueError(f"{name} cannot be written to {path}; name a file in a folder that you can write to")
        if path.resolve() in taken:
            raise ValueError(f"{' and '.join(files)} are both {path}; give each its own file")
        taken.add(path.resolve())
