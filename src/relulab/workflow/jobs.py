"""Run one step, or write the report, so that the last good result stays until a whole new one is ready."""

import shutil
import uuid
from importlib import import_module
from pathlib import Path

from relulab.storage import write_json
from relulab.studies.contract import STEP_NAMES, Job
from relulab.workflow import provenance
from relulab.workflow.config import Config, ConfiguredStudy
from relulab.workflow.layout import PROVENANCE, REPORT_PROVENANCE, STAGING, step_folder
from relulab.workflow.recipes import report_recipe, step_recipe
from relulab.workflow.sources import Sources


def run_step(study: ConfiguredStudy, step: str, *, threads: int = 1) -> None:
    declared = study.definition.steps[step]
    # Taken first, so that a file edited while the step runs leaves the result stale.
    recipe, inputs = step_recipe(study, step, Sources()), provenance.step_inputs(study, step)
    workspace = STAGING / f"{study.name}.{step}.{uuid.uuid4().hex}"
    draft = workspace / "new"
    draft.mkdir(parents=True)
    try:
        job = Job(draft, {earlier: step_folder(study.name, earlier) for earlier in declared.reads}, threads)
        import_module(declared.module).run(job, **study.blocks(step))
        write_json(draft / PROVENANCE, provenance.record(recipe, inputs, provenance.result_files(draft)))
        _swap(draft, step_folder(study.name, step), aside=workspace / "old")
        _drop_former_steps(study)
    finally:
        shutil.rmtree(workspace, ignore_errors=True)


def run_report(config: Config) -> None:
    from relulab.workflow.reporting import write_studies_report

    recipe, inputs = report_recipe(config, Sources()), provenance.report_inputs(config)
    write_studies_report(config.report, recipe["studies"])
    write_json(REPORT_PROVENANCE, provenance.record(recipe, inputs, provenance.report_files(config)))


def clear_staging() -> None:
    """Remove what killed jobs left, first putting back any result that was set aside and never replaced."""
    for old in STAGING.glob("*/old"):
        study, step, _ = old.parent.name.split(".")
        if not step_folder(study, step).exists() and step_folder(study, step).parent.is_dir():
            old.rename(step_folder(study, step))
    shutil.rmtree(STAGING, ignore_errors=True)


def _drop_former_steps(study: ConfiguredStudy) -> None:
    """Remove steps that an earlier kind of study left under this name, which the report would show as current."""
    for step in set(STEP_NAMES) - set(study.steps):
        if (step_folder(study.name, step) / PROVENANCE).is_file():
            shutil.rmtree(step_folder(study.name, step), ignore_errors=True)


def _swap(draft: Path, folder: Path, *, aside: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    if folder.exists():
        folder.rename(aside)
    try:
        draft.rename(folder)
    finally:
        if aside.exists() and not folder.exists():
            aside.rename(folder)
