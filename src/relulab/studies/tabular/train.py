"""Score a network trained by Adam on every split."""

from collections.abc import Sequence
from pathlib import Path

from relulab.arrays import Array
from relulab.studies.common.parts import join_files
from relulab.studies.contract import Job
from relulab.studies.tabular.protocol import Fitter, Learner, Rows, Split, all_splits, save_scores
from relulab.studies.tabular.settings import NetworkSettings, ValidationSettings
from relulab.studies.tabular.stored import load_datasets


def run(job: Job, validation: ValidationSettings, train: NetworkSettings) -> None:
    scores = []
    for number, dataset, index in job.share(all_splits(load_datasets(job.inputs["data"]))):
        print(f"Training on {dataset.name}, split {index}", flush=True)
        split = Split.of(number, dataset, index)
        scores.append(split.score("network", _adam(split, train), validation.lams, validation.folds))
    save_scores(job.out, scores)


def merge(parts: Sequence[Path], out: Path) -> None:
    join_files(parts, out)


def _adam(split: Split, settings: NetworkSettings) -> Learner:
    # Imported late, so that merging does not wait for Lightning to load.
    from relulab.training.train import train

    def learner(rows: Rows, Y: Array) -> Fitter:
        options = {**settings.model_dump(), "seeds": [split.seed], "skip": False, "threads": 1, "progress": False}
        return lambda lam: train(split.X[rows], Y, lam, **options)[0].predict(split.X)

    return learner
