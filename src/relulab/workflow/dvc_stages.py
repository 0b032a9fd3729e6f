"""The commands behind the stages of dvc.yaml, alike in a checkout and in a folder of the user's own."""

import os
import re
import subprocess
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import psutil

from relulab.storage import write_bytes, write_json
from relulab.workflow.config import read_config
from relulab.workflow.dvc_keys import write_contents, write_keys
from relulab.workflow.dvc_summary import write_summary
from relulab.workflow.dvc_template import CURVES_TEMPLATE
from relulab.workflow.dvc_watch import watch
from relulab.workflow.launch import snakemake_command
from relulab.workflow.layout import CONFIG, RESULTS, STATE
from relulab.workflow.worker import ERROR

_SUMMARY = Path("summary")
_TEMPLATE = STATE / "curves.vl.json"
_TRACKED_REPORT = RESULTS / "report.html"
# `-f` may be joined to DVC's other switches, as in `-sf`.
_FORCE = re.compile(r"--force|-[ikpPqRsv]*f[ikpPqRsv]*")


def run_keys() -> None:
    config = read_config(CONFIG)
    watch(path for study in config.studies.values() for step in study.steps for path in study.input_files(step))
    write_keys(config)
    write_json(_TEMPLATE, CURVES_TEMPLATE)


def run_study(name: str) -> None:
    _snakemake(name, *(["--forceall"] if _is_forced() else []))
    write_summary(RESULTS / name, _SUMMARY / name)
    write_contents(name)


def run_report() -> None:
    _snakemake(*(["--forcerun", "report"] if _is_forced() else []))
    if (report := read_config(CONFIG).report) != _TRACKED_REPORT:
        write_bytes(_TRACKED_REPORT, report.read_bytes())


def asks_for_force(commands: Sequence[Sequence[str]]) -> bool:
    """Tell whether the first DVC command among ``commands`` has ``--force``."""
    for words in commands:
        if any(Path(word).name == "dvc" for word in words) and {"repro", "run"} & set(words):
            return any(_FORCE.fullmatch(word) for word in words)
    return False


def _is_forced() -> bool:
    """DVC does not tell a stage that it was forced, so read the command line of the DVC that started this one."""
    commands = []
    for parent in psutil.Process().parents():
        try:
            commands.append(parent.cmdline())
        except psutil.Error:
            break
    return asks_for_force(commands)


def _snakemake(*arguments: str) -> None:
    cores = os.environ.get("RELULAB_CORES") or "all"
    if not re.fullmatch(r"all|[1-9][0-9]*", cores):
        raise ValueError(f"RELULAB_CORES is {cores!r}; set it to a number of cores, or to all")
    if subprocess.run(snakemake_command("--cores", cores, *arguments)).returncode:
        sys.exit(1)


def main() -> None:
    parser = ArgumentParser(description="Run one stage of dvc.yaml.")
    stages = parser.add_subparsers(required=True)
    stages.add_parser("keys").set_defaults(run=run_keys)
    stages.add_parser("report").set_defaults(run=run_report)
    study = stages.add_parser("study")
    study.add_argument("name")
    study.set_defaults(run=run_study)
    arguments = vars(parser.parse_args())
    try:
        arguments.pop("run")(**arguments)
    except (ValueError, OSError) as error:
        sys.exit(f"{ERROR}{error}")


if __name__ == "__main__":
    main()
