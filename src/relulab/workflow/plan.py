"""What the rules ask while Snakemake builds its graph.

Snakemake deletes a job's outputs before it runs, and judges them by date. So the outputs that it sees are marker
files, which are set from the results' provenance each time the Snakefile is read. A missing marker is a job to run.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from relulab.storage import write_text
from relulab.workflow import layout
from relulab.workflow.config import Config, parse_config, suggest
from relulab.workflow.jobs import clear_staging
from relulab.workflow.lock import lock_folder
from relulab.workflow.provenance import fresh_steps, report_is_fresh
from relulab.workflow.sources import Sources
from relulab.workflow.worker import ERROR
from relulab.workflow.yaml_file import read_yaml


class Plan:
    """Input functions for the rules. Each returns paths as text, as Snakemake wants them."""

    def __init__(self, config: Config) -> None:
        self.config = config

    def claim_folder(self, content: Mapping[str, Any]) -> None:
        """Lock the working folder, save the config that the jobs will read and mark the current results."""
        self._lock = lock_folder()
        clear_staging()
        write_text(layout.SNAPSHOT, json.dumps(content, default=str))
        write_text(layout.STARTED, "")
        shutil.rmtree(layout.MARKERS, ignore_errors=True)
        for marker in self._fresh_markers():
            marker.parent.mkdir(parents=True, exist_ok=True)
            marker.touch()
            os.utime(marker, (1, 1))  # One date for all, so that none looks newer than another.

    def studies_with(self, step: str) -> str:
        """A pattern for the names of the studies that have ``step``."""
        return "|".join(name for name, study in self.config.studies.items() if step in study.steps) or "(?!)"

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
        return markers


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
        source = ", ".join(dict.fromkeys(Path(readable(path)).name for path in workflow.configfiles))
        plan = Plan(parse_config(content, source=source or "config"))
        # A cluster job reads the Snakefile again, and must leave the markers to the process that submitted it.
        if workflow.is_main_process:
            plan.claim_folder(content)
    except (ValueError, OSError) as error:
        sys.exit(f"{ERROR}{error}")
    return plan
