"""Run one job of the workflow, with the library beside this file if there is one."""

import sys
from pathlib import Path

if (library := Path(__file__).parents[2] / "src").is_dir():
    sys.path.insert(0, str(library))

from relulab.workflow.worker import main

sys.exit(main())
