"""What the rules ask while Snakemake builds its graph.

Snakemake deletes a job's outputs before it runs, and judges them by date. So the outputs that it sees are marker
files, which are set from the results' provenance each time the Snakefile is read. A missing marker is a job to run.
"""

import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relulab.storage import write_text
from relulab.workflow import layout
from relulab.workflow.config import Config, ConfiguredStudy, parse_config, settings_within, suggest
from relulab.workflow.jobs import clear_drafts, clear_staging
from relulab.workflow.provenance import fresh_steps, report_is_fresh, step_inputs
from relulab.workflow.recipes import step_recipe
from relulab.workflow.run import Run
from relulab.workflow.sources import Sources
from relulab.workflow.unfinished import Unfinished, part_count, part_names
from relulab.workflow.worker import ERROR
from relulab.workflow.yaml_file import read_yaml

_MOST_SOLVER_THREADS = 4


class Plan:
    """Input functions for the rules. Each returns paths as text, as Snakemake wants them."""

    def __init__(self, config: Config, run: Run) -> None:
        self.config, self._run = config, run

    def prepare_folder(self) -> None:
        """Tidy up after a killed run, and mark the current results."""
        clear_staging()
        shutil.rmtree(layout.SNAKEMAKE_BACKUPS, ignore_errors=True)
        clear_drafts(self.config.report)
        clear_drafts(layout.REPORT_PROVENANCE)
        write_text(layout.STARTED, "")
        shutil.rmtree(layout.MARKERS, ignore_errors=True)
        for marker in self._fresh_markers():
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            os.utime(marker, (1, 1))  # One date for all, so that none looks newer than another.

    def drop_timestamps(self) -> None:
        """Remove the file that Snakemake puts in a folder that was asked for by path."""
        for path in layout.RESULTS.rglob(".snakemake_timestamp"):
            path.unlink()

    def studies_with(self, step: str) -> str:
        """A pattern for the names of the studies that have ``step``."""
        return "|".join(name for name, study in self.config.studies.items() if step in study.steps) or "(?!)"

    def spread_studies(self) -> str:
        """A pattern for the names of the studies that train in several jobs."""
        return "|".join(study.name for study in self._spread()) or "(?!)"

    def part_markers(self, study: str) -> list[str]:
        return [str(layout.step_marker(study, name)) for name in part_names(self.config.studies[study], "train")]

    def gpus(self, study: str) -> int:
        """The GPUs that each of the study's train jobs needs."""
        return int(any(block.uses_gpu() for block in settings_within(self.config.studies[study].blocks("train"))))

    def solver_threads(self) -> int:
        """Half the run's cores, since only the search is parallel and other jobs make better use of the rest."""
        return min(_MOST_SOLVER_THREADS, max(1, self._run.cores // 2)) if self._run.cores else _MOST_SOLVER_THREADS

    def reads(self, study: str, step: str) -> list[str]:
        earlier = self.config.studies[study].definition.steps[step].reads
        return [str(layout.step_marker(study, name)) for name in earlier]

    def study_markers(self, study: str) -> list[str]:
        return [str(layout.step_marker(study, step)) for step in self.config.studies[study].steps]

    def step_markers(self) -> list[str]:
        return [marker for study in self.config.studies for marker in self.study_markers(study)]

    def all_markers(self) -> list[str]:
        return [*self.step_markers(), str(layout.REPORT_MARKER)]

    def file_pattern(self) -> str:
        """A pattern for the path of any result file, and for a bare word, which can only be a mistyped study."""
        reports = (re.escape(str(path)) for path in (self.config.report, layout.REPORT_PROVENANCE))
        return "|".join([*reports, rf"{layout.RESULTS}/[^/]+/.+\.\w+", rf"(?!{layout.RESULTS}$)[^/.]+"])

    def folder_pattern(self) -> str:
        return rf"{layout.RESULTS}(/[^.]*)?"

    def behind(self, path: str) -> list[str]:
        """The steps that make the result at ``path``.

        Snakemake makes no missing input for a target that exists, unless another input is newer than the target.
        The file written at the start of this run is that input.
        """
        study, step = (*Path(path).parts[1:], None, None)[:2]
        if Path(path) in (self.config.report, layout.REPORT_PROVENANCE, layout.RESULTS):
            markers = self.all_markers()
        elif study is None:
            sys.exit(f"{ERROR}the config has no study named {path!r}; {suggest(path, self.config.studies)}")
        elif study in self.config.studies and step is None:
            markers = self.study_markers(study)
        elif study in self.config.studies and step in self.config.studies[study].steps:
            markers = [str(layout.step_marker(study, step))]
        else:
            sys.exit(f"{ERROR}no study in the config makes {path}; results are under results/<study>/<step>/")
        is_current = all(Path(marker).exists() for marker in markers)
        if Path(path).exists() and not is_current:
            # A result dated in the future, as a server's clock can leave it, must still look older.
            newer = max(layout.STARTED.stat().st_mtime, Path(path).stat().st_mtime + 1)
            os.utime(layout.STARTED, (newer, newer))
            return [*markers, str(layout.STARTED)]
        if is_current and not Path(path).exists():
            sys.exit(f"{ERROR}the results are current and {path} is not among them; check the path")
        return markers

    def _fresh_markers(self) -> list[Path]:
        sources = Sources()
        studies = self.config.studies
        markers = [layout.step_marker(name, step) for name in studies for step in fresh_steps(studies[name], sources)]
        if len(markers) == len(self.step_markers()) and report_is_fresh(self.config, sources):
            markers.append(layout.REPORT_MARKER)
        for study in self._spread():
            if all(Path(marker) in markers for marker in self.reads(study.name, "train")):
                kept = Unfinished(study, "train", step_recipe(study, "train", sources), step_inputs(study, "train"))
                parts = enumerate(self.part_markers(study.name), 1)
                markers += [Path(marker) for part, marker in parts if kept.is_finished(part)]
        return markers

    def _spread(self) -> list[ConfiguredStudy]:
        studies = self.config.studies.values()
        return [study for study in studies if "train" in study.steps and part_count(study, "train") > 1]


def readable(path: str) -> str:
    """Return the path of a config, or end the run with the line at fault, which Snakemake's own reader leaves out."""
    try:
        read_yaml(Path(path))
    except ValueError as error:
        sys.exit(f"{ERROR}{error}")
    return path


def make_plan(workflow: Any, content: Mapping[str, Any]) -> Plan:
    """Start a run from the Snakefile. A bad config ends it here with one message."""
    try:
        if not workflow.is_main_process:
            # A cluster job reads the Snakefile again. The config may have been edited since it was submitted, and the
            # markers belong to the process that submitted it.
            run = Run.join()
            return Plan(parse_config(run.config), run)
        source = ", ".join(dict.fromkeys(Path(readable(path)).name for path in workflow.configfiles))
        config = parse_config(content, source=source or "config")
        plan = Plan(config, Run.start(content, workflow.resource_settings.cores))
        plan.prepare_folder()
    except (ValueError, OSError) as error:
        sys.exit(f"{ERROR}{error}")
    return plan
