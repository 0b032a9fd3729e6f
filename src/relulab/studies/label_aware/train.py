"""Train a two-layer network on every draw."""

from collections.abc import Sequence
from pathlib import Path

from relulab.kernels.tangent import NetworkTangentKernel
from relulab.studies.common.parts import join_files
from relulab.studies.contract import Job
from relulab.studies.label_aware.protocol import Candidate, Draw, Record, all_draws
from relulab.studies.label_aware.settings import NetworkSettings
from relulab.studies.label_aware.stored import load_tasks


def run(job: Job, train: NetworkSettings) -> None:
    tasks = load_tasks(job.inputs["data"])
    record = Record(job.out, tasks)
    for number, index in job.share(all_draws(tasks)):
        print(f"Training on {tasks[number].name}, draw {index}", flush=True)
        draw = Draw.of(tasks[number], index)
        record.add(number, index, draw, {"network": draw.choose(_fit(draw, lam, index, train) for lam in train.lams)})
    record.save()


def merge(parts: Sequence[Path], out: Path) -> None:
    join_files(parts, out)


def _fit(draw: Draw, lam: float, seed: int, settings: NetworkSettings) -> Candidate:
    # Imported late, so that merging does not wait for Lightning to load.
    from relulab.training.train import train

    options, Y = settings.model_dump(exclude={"lams"}), draw.targets(draw.training_labels)
    (network,) = train(draw.training, Y, lam, seeds=[seed], skip=False, threads=1, progress=False, **options)
    return Candidate(lam, network.predict(draw.X), lambda: draw.tabulate(NetworkTangentKernel(network)))
