"""The shared train step: one ensemble of all seeds for each case that is trained."""

from relulab.studies.common.cases import load_cases
from relulab.studies.common.settings import TrainSettings
from relulab.studies.common.stored import history_path, network_path, seed_name
from relulab.studies.contract import Job
from relulab.training.train import train as train_networks


def run(job: Job, train: TrainSettings) -> None:
    cases = {name: case for name, case in load_cases(job.inputs["data"]).items() if case.trained}
    if unknown := sorted(set(train.cases) - set(cases)):
        raise ValueError(f"train.cases names {unknown}, but the study trains only {list(cases)}; correct the name")
    for name, case in cases.items():
        problem, settings = case.problem, train.for_case(name)
        seeds = settings.seed_list()
        print(f"Training {len(seeds)} networks of width {settings.width} on {name}: {problem.describe()}", flush=True)
        networks = train_networks(
            problem.X,
            problem.Y,
            problem.lam,
            width=settings.width,
            seeds=seeds,
            steps=settings.steps,
            lr=settings.lr,
            final_lr=settings.final_lr,
            skip=problem.skip,
            penalize_bias=problem.penalize_bias,
            gain=settings.gain,
            optimizer=settings.optimizer,
            batch_size=settings.batch_size,
            precision=settings.precision,
            device=settings.device,
            threads=job.threads,
            history=history_path(job.out, name),
        )
        for seed, network in zip(seeds, networks, strict=True):
            network.save(network_path(job.out, name, seed_name(seed)))
