"""Write requirements.lock: the installed version of everything that building, running and testing relulab needs."""

import sys
import tomllib
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADER = "# Written by `make lock`. Pip adds what a platform needs besides, such as torch's CUDA libraries.\n"

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
wanted = [
    *project["project"]["dependencies"],
    *project["project"]["optional-dependencies"]["dev"],
    *project["build-system"]["requires"],
    "editables",  # hatchling's helper for an editable install
]
pending = [Requirement(text) for text in wanted]
versions: dict[str, str] = {}
visited: set[tuple[str, str]] = set()
while pending:
    requirement = pending.pop()
    name = canonicalize_name(requirement.name)
    if name.startswith(("nvidia-", "cuda-", "triton")):
        continue  # torch asks for these itself, on the platforms that have them
    try:
        installed = distribution(name)
    except PackageNotFoundError:
        sys.exit(f"{name} is not installed; run .venv/bin/pip install '{requirement}' first")
    if not requirement.specifier.contains(installed.version, prereleases=True):
        sys.exit(f"{name} {installed.version} is installed; run .venv/bin/pip install '{requirement}' first")
    versions[name] = installed.version.partition("+")[0]
    for extra in {"", *requirement.extras}:
        if (name, extra) not in visited:
            visited.add((name, extra))
            needs = map(Requirement, installed.requires or [])
            pending += [need for need in needs if need.marker is None or need.marker.evaluate({"extra": extra})]

pins = "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
Path("requirements.lock").write_text(HEADER + pins, encoding="utf-8")
