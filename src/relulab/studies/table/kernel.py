"""Fit the models that the best network is compared with, and store their predictions."""

from relulab.studies.common.cases import load_cases
from relulab.studies.contract import Job
from relulab.studies.table.models import MODELS, Training
from relulab.studies.table.settings import TableProblemSettings, ValidationSettings
from relulab.studies.table.stored import ALL_TARGETS, Fit, SplitTable, save_fits


def run(job: Job, problem: TableProblemSettings, validation: ValidationSettings) -> None:
    table = SplitTable.load(job.inputs["data"])
    training = Training(load_cases(job.inputs["data"])[ALL_TARGETS].problem, validation, problem.lam is not None)
    fits = {}
    for model in MODELS:
        if (fitted := model.fit(training)) is not None:
            print(f"Fitted the {model.label}: {fitted.method}", flush=True)
            fits[model.name] = Fit.of(table, fitted, model.label, is_kernel=model.is_kernel)
    save_fits(job.out, fits)
