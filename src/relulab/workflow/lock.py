"""One run at a time in a folder. The system lets go of each lock when its process ends, however it ends."""

import fcntl
import os
import shutil
import socket
from pathlib import Path
from typing import IO

from relulab.workflow.layout import JOB_LOCKS, LOCK, RUNS


def lock_folder(folder: Path = Path()) -> IO[str]:
    """Hold the folder until the returned file is closed."""
    file = _open(folder / LOCK)
    try:
        if not _take(file):
            raise ValueError(f"another run is using {folder.resolve()}; wait for it to end, or stop it")
        # A job locks first and reads its run's folder second. So it is either seen below, or finds that folder gone.
        shutil.rmtree(folder / RUNS, ignore_errors=True)
        if alive := _live_jobs(folder):
            raise ValueError(
                f"another run is using {folder.resolve()}: it was stopped, but left jobs running "
                f"({', '.join(alive)}); wait for them to end, or stop them"
            )
    except BaseException:
        file.close()
        raise
    return file


def lock_job() -> IO[str]:
    """Show that this process works in the folder, which it may go on doing after the run that started it is killed."""
    file = _open(JOB_LOCKS / f"{os.getpid()}@{socket.gethostname()}")
    _take(file)
    return file


def _live_jobs(folder: Path) -> list[str]:
    alive = []
    for path in sorted((folder / JOB_LOCKS).glob("*@*")):
        with _open(path) as file:
            if _take(file):
                path.unlink()
            else:
                alive.append("process " + path.name.replace("@", " on ", 1))
    return alive


def _open(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("w")


def _take(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        pass  # Some cluster file systems have no locks. Running unguarded there is better than not running.
    return True
