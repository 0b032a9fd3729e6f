"""Start Snakemake on the workflow that came with this copy of relulab."""

import os
import re
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

_DEFAULT_PROFILE = "profiles/default"


def workflow_folder() -> Path:
    """The folder of the Snakefile: inside the package if that came from a wheel, else the top of the checkout."""
    packaged = Path(__file__).with_name("files")
    return packaged if (packaged / "Snakefile").is_file() else Path(__file__).parents[3]


def snakemake_command(*arguments: str) -> list[str]:
    """Build a command that uses all cores unless ``arguments`` or a profile say otherwise."""
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", nargs="?")
    parser.add_argument("--cores", "-c", "--jobs", "-j", nargs="?", const="all")
    parser.add_argument("--profile", nargs="?", action="append", const="", default=[])
    given = parser.parse_known_args(arguments)[0]

    folder = Path(given.directory or "")
    profiles = {name: _find_profile(name, folder) for name in given.profile if name}
    words = list(arguments)
    for index, word in enumerate(arguments):
        if word in profiles and arguments[index - 1] == "--profile":
            words[index] = profiles[word]
        elif word.startswith("--profile=") and (name := word.removeprefix("--profile=")):
            words[index] = f"--profile={profiles.get(name, name)}"

    options = ["--snakefile", str(workflow_folder() / "Snakefile")]
    active = list(profiles.values())
    if not active and (name := os.environ.get("SNAKEMAKE_PROFILE", "")):
        active = [_find_profile(name, folder)]
        options += ["--profile", *active] if active != [name] else []
    if given.cores is None and not _set_cores([*active, _find_profile(_DEFAULT_PROFILE, Path())]):
        options = ["--cores", "all", *options]
    # -P keeps a user's own scripts, such as a random.py, from standing in for modules.
    return [sys.executable, "-P", "-m", "snakemake", *options, *words]


def _find_profile(name: str, folder: Path) -> str:
    """Look for ``profiles/...`` here, then in the folder of the run, then in the package."""
    if Path(name).parts[:1] == ("profiles",) and not Path(name).exists():
        for place in (folder, workflow_folder()):
            if (place / name).exists():
                return str((place / name).absolute())
    return name


def _set_cores(profiles: Sequence[str]) -> bool:
    """Tell whether a profile limits the run. One that Snakemake finds by its name alone is taken to do so."""
    for path in (Path(profile) for profile in profiles if profile != "none"):
        if not path.exists():
            return True
        files = [path] if path.is_file() else path.glob("*.yaml")
        if any(re.search(rb"^(cores|jobs)\s*:", file.read_bytes(), re.MULTILINE) for file in files):
            return True
    return False
