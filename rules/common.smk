import os
import shlex
import sys
from pathlib import Path

# A checkout runs its own library, also when it is a copy such as `dvc exp run --temp` makes.
library = Path(workflow.basedir) / "src"
if library.is_dir():
    sys.path.insert(0, str(library))

from relulab.workflow.layout import REPORT_MARKER, step_marker
from relulab.workflow.plan import make_plan, readable

# Not the `script:` directive, which fails when the path of the interpreter has a space.
python = "python" if workflow.deployment_settings.deployment_method else sys.executable
script = Path(workflow.basedir) / "workflow" / "scripts" / "job.py"
JOB = shlex.join(["env", "PYTHONHASHSEED=0", python, str(script)])

# The Slurm plugin does not quote the interpreter's path. Jobs start in this folder, so a relative one serves.
if " " in sys.executable:
    sys.executable = os.path.relpath(sys.executable)


def growing(amount):
    """A resource that doubles with each retry, for a job that ran out of it."""
    return lambda wildcards, attempt: amount * 2 ** (attempt - 1)
