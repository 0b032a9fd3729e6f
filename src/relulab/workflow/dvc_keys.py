"""Tell DVC what each of its stages depends on.

The dependencies in dvc.yaml are fixed text, but what a study runs is computed. So a first stage writes a digest of each
study's recipes to a file, and that file is the one dependency of the study's stage.
"""

import shutil
import sys
from pathlib import Path

import yaml

from relulab.storage import write_text
from relulab.workflow.config import Config, read_config
from relulab.workflow.digests import digest_value
from relulab.workflow.layout import CONFIG, DVC_KEYS
from relulab.workflow.recipes import report_recipe, step_recipe
from relulab.workflow.sources import Sources
from relulab.workflow.worker import ERROR


def write_keys(config: Config) -> None:
    sources = Sources()
    keys = {
        name: digest_value([step_recipe(study, step, sources) for step in study.steps])
        for name, study in config.studies.items()
    }
    keys["report"] = digest_value([keys, report_recipe(config, sources)])
    shutil.rmtree(DVC_KEYS, ignore_errors=True)
    for name, key in keys.items():
        write_text(DVC_KEYS / name, key + "\n")


def check_watched(config: Config, watched: list[Path]) -> None:
    """Refuse an input file that DVC does not watch, since it would call results current after that file changed."""
    for name, study in config.studies.items():
        for path in (path for step in study.steps for path in study.input_files(step)):
            if not any(path.absolute().is_relative_to(place.absolute()) for place in watched):
                raise ValueError(
                    f"studies.{name}: DVC would not notice a change to {path}; "
                    "put it under data/, or add it to the deps of the stage `keys` in dvc.yaml"
                )


def main() -> None:
    try:
        config = read_config(CONFIG)
        stages = yaml.safe_load(Path("dvc.yaml").read_bytes())["stages"]
        check_watched(config, [Path(dependency) for dependency in stages["keys"]["deps"]])
        write_keys(config)
    except (ValueError, OSError) as error:
        sys.exit(f"{ERROR}{error}")


if __name__ == "__main__":
    main()
