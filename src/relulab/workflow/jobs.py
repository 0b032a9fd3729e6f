"""Run one step, or write the report, so that the last good result stays until a whole new one is ready."""

import glob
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
from relulab.workflow.unfinished import Unfinished


def run_step(study: ConfiguredStudy, step: str, *, threads: int = 1) -> Path:
    """Run a step, or merge its parts if it is spread over several jobs. Return the path of its provenance."""
    # Taken first, so that a file edited while the step runs leaves the result stale.
    recipe, inputs = step_recipe(study, step, Sources()), provenance.step_inputs(study, step)
    unfinished = Unfinished(study, step, recipe, inputs)
    workspace = STAGING / f"{study.name}.{step}.{uuid.uuid4().hex}"
    draft = workspace / "new"
    draft.mkdir(parents=True)
    try:
        module = import_module(study.definition.steps[step].module)
        if unfinished.parts == 1:
            module.run(_job(study, step, draft, threads, unfinished, 1), **study.blocks(step))
        else:
            module.merge(_finished_parts(unfinished), draft)
        write_json(draft / PROVENANCE, provenance.record(recipe, inputs, provenance.result_files(draft)))
        _swap(draft, step_folder(study.name, step), aside=workspace / "old")
        _drop_former_steps(study)
        unfinished.discard()
    finally:
        shutil.rmtree(workspace, ignore_errors=True)
    return step_folder(study.name, step) / PROVENANCE


def run_part(study: ConfiguredStudy, step: str, part: int, *, threads: int = 1) -> Path:
    """Run one of the jobs that a step is spread over. Return the path of its record."""
    unfinished = Unfinished(study, step, step_recipe(study, step, Sources()), provenance.step_inputs(study, step))
    module = import_module(study.definition.steps[step].module)
    if not hasattr(module, "merge"):
        raise ValueError(f"{module.__name__} defines no merge, so it cannot be spread over jobs; set jobs to 1")
    unfinished.begin(part)
    module.run(_job(study, step, unfinished.files(part), threads, unfinished, part), **study.blocks(step))
    unfinished.finish(part)
    return unfinished.record(part)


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


def clear_drafts(path: Path) -> None:
    """Remove what killed writes of the file ``path`` left beside it."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        draft.unlink()


def _job(study: ConfiguredStudy, step: str, out: Path, threads: int, unfinished: Unfinished, part: int) -> Job:
    inputs = {earlier: step_folder(study.name, earlier) for earlier in study.definition.steps[step].reads}
    return Job(out, inputs, threads, part, unfinished.parts, unfinished.checkpoints(part))


def _finished_parts(unfinished: Unfinished) -> list[Path]:
    parts = range(1, unfinished.parts + 1)
    if missing := [part for part in parts if not unfinished.is_finished(part)]:
        raise ValueError(f"parts {missing} are missing, or code or inputs changed after they began; run again")
    return [unfinished.files(part) for part in parts]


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
