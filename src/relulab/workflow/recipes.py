"""A result's recipe: everything that decides its bytes, apart from the earlier results that it reads."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.metadata import version
from typing import Any

from relulab.workflow.config import Config, ConfiguredStudy, settings_within
from relulab.workflow.digests import digest_path, digest_value
from relulab.workflow.sources import Reference, Sources

Recipe = dict[str, Any]

# The distributions whose version can change a result, by the import that brings them in.
_DISTRIBUTIONS = {
    "jinja2": ("jinja2",),
    "matplotlib": ("matplotlib",),
    "numba": ("numba", "llvmlite"),
    "numpy": ("numpy",),
    "pandas": ("pandas",),
    "pytorch_lightning": ("pytorch-lightning", "torch"),
    "scipy": ("scipy",),
    "seaborn": ("seaborn", "matplotlib"),
    "sklearn": ("scikit-learn", "scipy"),
    "torch": ("torch",),
}


def step_recipe(study: ConfiguredStudy, step: str, sources: Sources) -> Recipe:
    declared = study.definition.steps[step]
    classes = [(type(block).__module__, type(block).__name__) for block in settings_within(study.blocks(step))]
    settings = study.plain_settings(step)
    return {
        "module": declared.module,
        "reads": list(declared.reads),
        "settings": settings,
        "seeds": dict(_seeds(settings)),
        "input_files": [{"name": path.name, "sha256": digest_path(path)} for path in study.input_files(step)],
        **_software([(declared.module, None), *classes], sources),
    }


def report_recipe(config: Config, sources: Sources) -> Recipe:
    studies = {
        name: {
            "title": study.definition.title,
            "summary": study.definition.summary,
            "paper": study.definition.paper,
            "settings": study.plain_settings(),
        }
        for name, study in config.studies.items()
    }
    return {"studies": studies, **_software([("relulab.workflow.reporting", None)], sources)}


def _software(starts: Iterable[Reference], sources: Sources) -> Recipe:
    closure = sources.closure(starts)
    distributions = sorted({name for package in closure.imports for name in _DISTRIBUTIONS.get(package, ())})
    return {"source_sha256": digest_value(closure.code), "packages": {name: _release(name) for name in distributions}}


@cache
def _release(distribution: str) -> str:
    # Without a tag such as +cpu, so that results pulled from a machine with another build of the release are current.
    return version(distribution).partition("+")[0]


def _seeds(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _seeds(value, f"{prefix}{key}.")
        elif "seed" in key:
            yield f"{prefix}{key}", value
