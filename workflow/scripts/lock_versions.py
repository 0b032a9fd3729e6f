"""Write requirements.lock: the installed version of everything that building, running and testing relulab needs.

What the benchmarks need besides goes into benchmarks/requirements.lock, if it is installed.
"""

import sys
import tomllib
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

HEADER = "# Written by `make lock`. Pip adds what a platform needs besides, such as torch's CUDA libraries.\n"
BENCH_HEADER = "# Written by `make lock`: what `make bench` needs beyond ../requirements.lock.\n"


def installed_versions(wanted: list[str]) -> dict[str, str]:
    """Return the versions of these requirements and of all that they need, or raise LookupError."""
    pending = [Requirement(text) for text in wanted]
    versions: dict[str, str] = {}
    visited: set[tuple[str, str]] = set()
    while pending:
        requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if name.startswith(("nvidia-", "cuda-", "triton")):
            continue  # torch asks for these itself, on the platforms that have them
        remedy = f"run .venv/bin/pip install '{requirement}' first"
        try:
            installed = distribution(name)
        except PackageNotFoundError:
            raise LookupError(f"{name} is not installed; {remedy}") from None
        if not requirement.specifier.contains(installed.version, prereleases=True):
            raise LookupError(f"{name} {installed.version} is installed; {remedy}")
        versions[name] = installed.version.partition("+")[0]
        for extra in {"", *requirement.extras}:
            if (name, extra) not in visited:
                visited.add((name, extra))
                needs = map(Requirement, installed.requires or [])
                pending += [need for need in needs if need.marker is None or need.marker.evaluate({"extra": extra})]
    return versions


def write_lock(path: str, header: str, versions: dict[str, str]) -> None:
    pins = "".join(f"{name}=={version}\n" for name, version in sorted(versions.items()))
    Path(path).write_text(header + pins, encoding="utf-8")


project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
extras = project["project"]["optional-dependencies"]
building = [*project["build-system"]["requires"], "editables"]  # hatchling's helper for an editable install
try:
    core = installed_versions([*project["project"]["dependencies"], *extras["dev"], *building])
except LookupError as error:
    sys.exit(str(error))
write_lock("requirements.lock", HEADER, core)
try:
    peers = installed_versions(extras["bench"])
except LookupError as error:
    print(f"benchmarks/requirements.lock is unchanged, because {error}", file=sys.stderr)
else:
    write_lock("benchmarks/requirements.lock", BENCH_HEADER, {name: peers[name] for name in peers.keys() - core.keys()})
