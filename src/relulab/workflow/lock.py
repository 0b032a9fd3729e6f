"""One run at a time in a folder."""

import fcntl
from pathlib import Path
from typing import IO

from relulab.workflow.layout import LOCK


def lock_folder(folder: Path = Path()) -> IO[str]:
    """Hold the folder until the returned file is closed. The system lets go if the process is killed."""
    path = folder / LOCK
    path.parent.mkdir(parents=True, exist_ok=True)
    file = path.open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise ValueError(f"another run is using {folder.resolve()}; wait for it to end, or stop it") from None
    except OSError:
        pass  # Some cluster file systems have no locks. Running unguarded there is better than not running.
    return file
