"""Run one job of the workflow, with the library beside this file if there is one."""

import gc
import sys
from pathlib import Path

if (library := Path(__file__).parents[2] / "src").is_dir():
    sys.path.insert(0, str(library))

from relulab.workflow.worker import main

code = main()
# Collecting the objects of torch or matplotlib on the way out would take about a second.
gc.freeze()
sys.exit(code)
