"""Start Snakemake on the workflow that came with this copy of relulab."""

import sys
from pathlib import Path


def workflow_folder() -> Path:
    """The folder of the Snakefile: inside the package if that came from a wheel, else the top of the checkout."""
    packaged = Path(__file__).with_name("files")
    return packaged if (packaged / "Snakefile").is_file() else Path(__file__).parents[3]


def snakemake_command(*arguments: str) -> list[str]:
    """Build a command that uses all cores unless ``arguments`` say otherwise."""
    snakefile = workflow_folder() / "Snakefile"
    return [sys.executable, "-m", "snakemake", "--cores", "all", "--snakefile", str(snakefile), *arguments]
