"""The process behind each Snakemake job: its thread limits, its log and its one line on the terminal."""

import os
import signal
import sys
import time
import traceback
from argparse import ArgumentParser
from contextlib import suppress
from pathlib import Path

from relulab.workflow.run import Run

# Lines that start so are for the user; `relulab analyze` shows only these.
NOTE = "relulab: "
ERROR = "relulab: error: "

_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> int:
    parser = ArgumentParser(description="Run one job of the workflow.")
    parser.add_argument("name", help="STUDY/STEP, STUDY/STEP.PART, or `report`")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    # Ctrl-C must end the job: a solve would catch it, and its best so far would be stored as the result.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Before NumPy loads. A threaded BLAS sums in an order that depends on the cores, which changes the last bits.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"), NUMBA_NUM_THREADS=str(arguments.threads), MPLBACKEND="Agg")
    try:
        run = Run.join()
        log = arguments.log.open("w")
    except (ValueError, OSError) as error:
        print(f"{ERROR}{arguments.name}: {error}", file=sys.stderr)
        return 1
    with os.fdopen(os.dup(2), "w") as terminal, log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        start = time.perf_counter()
        try:
            _work(run, arguments.name, arguments.threads)
        except Exception as error:
            is_bad_input = isinstance(error, ValueError | OSError)
            reason = " ".join((str(error) if is_bad_input else repr(error)).split())
            print(f"{ERROR}{arguments.name}: {reason} (log: {arguments.log.resolve()})", file=terminal, flush=True)
            with suppress(OSError):  # The log may be on the disk that is full.
                traceback.print_exc(file=sys.stderr)
            return 1
        print(f"{NOTE}{arguments.name} took {time.perf_counter() - start:.1f} s", file=terminal)
    return 0


def _work(run: Run, name: str, threads: int) -> None:
    from relulab.workflow.config import parse_config
    from relulab.workflow.jobs import run_part, run_report, run_step
    from relulab.workflow.unfinished import part_names

    if name == "report":
        config = parse_config(run.config)
        run.wait_for(f"{study.name}/{step}" for study in config.studies.values() for step in study.steps)
        run_report(config)
        return
    study_name, job = name.split("/")
    step, _, part = job.partition(".")
    study = parse_config({"studies": {study_name: run.config["studies"][study_name]}}).studies[study_name]
    earlier = [*study.definition.steps[step].reads, *([] if part else part_names(study, step))]
    run.wait_for(f"{study_name}/{other}" for other in earlier)
    record = run_part(study, step, int(part), threads=threads) if part else run_step(study, step, threads=threads)
    run.announce(name, record)
