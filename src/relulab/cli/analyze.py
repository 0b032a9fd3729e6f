"""``relulab analyze``: set a folder up as a project with one study, and run the workflow there."""

import csv
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import typer
import yaml

from relulab.cli.outcome import describe_outcome
from relulab.data.bundled import is_bundled
from relulab.data.table import read_table
from relulab.storage import write_bytes, write_text
from relulab.workflow.config import parse_config
from relulab.workflow.launch import snakemake_command
from relulab.workflow.layout import CONFIG, RESULTS
from relulab.workflow.lock import lock_folder
from relulab.workflow.worker import ERROR, NOTE

_STUDY = "table"
_REPORT = "report.html"
_HEADER = "# Written by `relulab analyze`. To change a setting, edit it and call `relulab run` in this folder.\n"


def column_names(text: str) -> list[str]:
    """Split an option at commas. A name that holds a comma is written in double quotes, as in the table."""
    return [name.strip() for row in csv.reader([text], skipinitialspace=True) for name in row]


def analyze_table(
    source: str,
    out: Path,
    *,
    targets: list[str],
    features: list[str] | None,
    problem: Mapping[str, Any],
    cores: int | None,
) -> None:
    table = read_table(source, targets, features)
    entry = {"data": {"source": source, "targets": table.targets, "features": table.features}, "problem": problem}
    settings = parse_config({"studies": {_STUDY: entry}}, source="options").studies[_STUDY].plain_settings()
    _set_up(out, source, settings)
    rows = len(table.X)
    typer.echo(f"Analysing {rows} rows: {', '.join(table.targets)} from {', '.join(table.features)}", err=True)
    _run_quietly(out, cores or os.cpu_count() or 1)
    typer.echo(describe_outcome(out / RESULTS / _STUDY))
    typer.echo(f"Report:   {out / _REPORT}\nSettings: {out / CONFIG}")


def _set_up(out: Path, source: str, settings: dict[str, Any]) -> None:
    """Write the config, and a copy of the table so that the folder reruns wherever it is moved."""
    copy = None if is_bundled(source) else Path("data") / Path(source).name
    if copy is not None:
        settings["data"]["source"] = copy.as_posix()
    content = {"report": _REPORT, "studies": {_STUDY: settings}}
    text = _HEADER + yaml.safe_dump(content, sort_keys=False, allow_unicode=True)

    if out.exists() and not out.is_dir():
        raise ValueError(f"{out} is a file; give --out a folder")
    earlier = (out / CONFIG).read_bytes() if (out / CONFIG).is_file() else b""
    if not earlier.startswith(_HEADER.encode()):
        for name in [CONFIG, Path(_REPORT), RESULTS / _STUDY, *([copy] if copy else [])]:
            if (out / name).exists() and not (name == copy and (out / name).samefile(source)):
                raise ValueError(
                    f"{out / name} is not from an earlier analysis and would be lost; choose another --out"
                )
    with lock_folder(out):
        if earlier and earlier != text.encode():
            write_bytes(out / "config.previous.yaml", earlier)
        write_text(out / CONFIG, text)
        if copy is not None and not ((out / copy).exists() and (out / copy).samefile(source)):
            write_bytes(out / copy, Path(source).read_bytes())


def _run_quietly(out: Path, cores: int) -> None:
    """Run the workflow, showing the jobs' own lines and keeping Snakemake's in a log."""
    log_path = out / "logs" / "snakemake.log"
    log_path.parent.mkdir(exist_ok=True)
    command = snakemake_command("--cores", str(cores))
    is_explained = False
    with (
        log_path.open("w") as log,
        subprocess.Popen(
            command, cwd=out, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
        ) as process,
    ):
        for line in process.stdout or ():
            log.write(line)
            if line.startswith(ERROR):
                if not is_explained:
                    sys.stderr.write(line)
                is_explained = True
            elif line.startswith(NOTE):
                sys.stderr.write("  " + line.removeprefix(NOTE).removeprefix(f"{_STUDY}/"))
    if process.returncode and not is_explained:
        raise ValueError(f"the workflow stopped; {log_path} says why")
    if process.returncode:
        raise typer.Exit(1)
