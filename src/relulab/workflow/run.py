"""What the processes of one run share: the config as it was at the start, and word of each finished job.

It is kept in a folder with a new name for every run. So no node of a cluster has an older copy in its cache, and a job
that was queued by an earlier run finds nothing to work from. Nothing here may import NumPy; see ``worker``.
"""

import json
import os
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from relulab.workflow.layout import RUNS
from relulab.workflow.lock import lock_folder, lock_job

_VARIABLE = "RELULAB_RUN"
_SNAPSHOT = "snapshot.json"
# NFS clients keep what they know of a folder for up to a minute.
_LATENCY_SECONDS = 90.0


class Run:
    """This process's hold on a run, which lasts as long as the object."""

    def __init__(self, folder: Path, lock: IO[str]) -> None:
        self._folder, self._lock = folder, lock
        snapshot = json.loads((folder / _SNAPSHOT).read_bytes())
        self.config: dict[str, Any] = snapshot["config"]
        self.cores: int | None = snapshot["cores"]

    @classmethod
    def start(cls, config: Mapping[str, Any], cores: int | None) -> "Run":
        lock, folder = lock_folder(), RUNS / uuid.uuid4().hex
        folder.mkdir(parents=True)
        (folder / _SNAPSHOT).write_text(json.dumps({"config": config, "cores": cores}, default=str))
        os.environ[_VARIABLE] = folder.name
        return cls(folder, lock)

    @classmethod
    def join(cls) -> "Run":
        """Enter the run that started this process, or the folder's run if the environment was not handed on."""
        lock = lock_job()
        for folder in [RUNS / os.environ[_VARIABLE]] if _VARIABLE in os.environ else RUNS.glob("*"):
            with suppress(FileNotFoundError):
                return cls(folder, lock)
        lock.close()
        raise ValueError(f"the run that started this job has ended, or {RUNS.resolve()} is not shared; start it again")

    def announce(self, job: str, record: Path) -> None:
        """Note the content of ``record``, the file that tells this result of ``job`` from an older one."""
        self._notice(job).write_text(json.dumps([str(record), record.read_text(encoding="utf-8")]))

    def wait_for(self, jobs: Iterable[str]) -> None:
        """Wait until this machine sees the results of those ``jobs`` that have run, and not the ones they replaced."""
        deadline = time.monotonic() + _LATENCY_SECONDS
        for notice in filter(Path.exists, map(self._notice, jobs)):
            path, content = json.loads(notice.read_bytes())
            while not _holds(Path(path), content):
                if time.monotonic() > deadline:
                    raise ValueError(f"{path} is not as its job left it; check the shared file system, and run again")
                time.sleep(0.2)

    def _notice(self, job: str) -> Path:
        return self._folder / job.replace("/", ".")


def _holds(path: Path, content: str) -> bool:
    try:
        return path.read_text(encoding="utf-8") == content
    except OSError:
        return False
