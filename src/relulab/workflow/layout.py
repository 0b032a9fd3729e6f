"""Where a run keeps its files, relative to the working folder."""

from pathlib import Path

CONFIG = Path("config.yaml")
RESULTS = Path("results")
PROVENANCE = "provenance.json"
REPORT_PROVENANCE = RESULTS / PROVENANCE
# Beside the results, so that moving a finished step into place never crosses file systems.
STAGING = RESULTS / ".staging"

# Bookkeeping that every run can make again.
STATE = Path(".relulab")
LOCK = STATE / "lock"
JOB_LOCKS = STATE / "jobs"
RUNS = STATE / "runs"
STARTED = STATE / "started"
MARKERS = STATE / "fresh"
REPORT_MARKER = MARKERS / "report"
DVC_KEYS = STATE / "keys"
# Checkpoints and finished parts of steps that are not done yet.
UNFINISHED = STATE / "unfinished"
# Snakemake's copies of results that were asked for by path. One that a killed run left would fail the next.
SNAKEMAKE_BACKUPS = Path(".snakemake/backups")


def step_folder(study: str, step: str) -> Path:
    return RESULTS / study / step


def step_marker(study: str, step: str) -> Path:
    """The file that stands for a step in Snakemake's graph. It exists only while the step's results are current."""
    return MARKERS / study / step
