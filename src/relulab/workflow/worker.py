"""The process behind each Snakemake job: its thread limits, its log and its one line on the terminal."""

import os
import signal
import sys
import time
import traceback
from argparse import ArgumentParser
from pathlib import Path

# Lines that start so are for the user; `relulab analyze` shows only these.
NOTE = "relulab: "
ERROR = "relulab: error: "

_BLAS_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> int:
    parser = ArgumentParser(description="Run one job of the workflow.")
    parser.add_argument("name", help="STUDY/STEP, or `report`")
    parser.add_argument("--log", type=Path, required=True)
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()

    # Ctrl-C must end the job: a solve would catch it, and its best so far would be stored as the result.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Before NumPy loads. A threaded BLAS sums in an order that depends on the cores, which changes the last bits.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"), NUMBA_NUM_THREADS=str(arguments.threads), MPLBACKEND="Agg")
    with os.fdopen(os.dup(2), "w") as terminal, arguments.log.open("w") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
        start = time.perf_counter()
        try:
            _run(arguments.name, arguments.threads)
        except Exception as error:
            is_bad_input = isinstance(error, ValueError | OSError)
            reason = " ".join((str(error) if is_bad_input else repr(error)).split())
            print(f"{ERROR}{arguments.name}: {reason} (log: {arguments.log.resolve()})", file=terminal, flush=True)
            traceback.print_exc(file=sys.stderr)
            return 1
        print(f"{NOTE}{arguments.name} took {time.perf_counter() - start:.1f} s", file=terminal)
    return 0


def _run(name: str, threads: int) -> None:
    from relulab.storage import read_json
    from relulab.workflow.config import parse_config
    from relulab.workflow.jobs import run_report, run_step
    from relulab.workflow.layout import SNAPSHOT

    content = read_json(SNAPSHOT)
    if name == "report":
        run_report(parse_config(content))
    else:
        study, step = name.split("/")
        run_step(parse_config({"studies": {study: content["studies"][study]}}).studies[study], step, threads=threads)
