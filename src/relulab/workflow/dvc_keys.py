"""Tell DVC what each of its stages depends on.

The dependencies in dvc.yaml are fixed text, but what a study runs is computed. So a first stage writes a digest of each
study's recipes to a file, and that file is the one dependency of the study's stage. That stage in turn writes a digest
of its results, for the report's stage to depend on.
"""

import shutil

from relulab.storage import write_text
from relulab.workflow.config import Config
from relulab.workflow.digests import digest_path, digest_value
from relulab.workflow.layout import DVC_KEYS, RESULTS, STATE
from relulab.workflow.recipes import report_recipe, step_recipe
from relulab.workflow.sources import Sources

CONTENTS = STATE / "contents"


def write_keys(config: Config) -> None:
    sources = Sources()
    summary_code = sources.closure([("relulab.workflow.dvc_summary", None)]).code
    keys = {
        name: digest_value([summary_code, *(step_recipe(study, step, sources) for step in study.steps)])
        for name, study in config.studies.items()
    }
    keys["report"] = digest_value([keys, report_recipe(config, sources), config.report.as_posix()])
    shutil.rmtree(DVC_KEYS, ignore_errors=True)
    for name, key in keys.items():
        write_text(DVC_KEYS / name, key + "\n")
    # A study that left the config would make this folder differ from the one that a colleague pulls.
    for path in CONTENTS.glob("*"):
        if path.name not in config.studies:
            path.unlink()


def write_contents(study: str) -> None:
    write_text(CONTENTS / study, digest_path(RESULTS / study) + "\n")
