"""The kinds of study: every package in this folder that defines ``STUDY``."""

from importlib import import_module
from pkgutil import iter_modules

from relulab import studies
from relulab.studies.contract import STEP_NAMES, Study


def study_kinds() -> list[str]:
    """List the kinds without importing any of them."""
    return sorted(found.name for found in iter_modules(studies.__path__) if found.ispkg and found.name != "common")


def load_study(kind: str) -> Study:
    """Import one kind, and check that its steps ask only for blocks and earlier steps that it has."""
    if kind not in study_kinds():
        raise ValueError(f"there is no kind of study named {kind!r}; set `kind` to one of {', '.join(study_kinds())}")
    package = f"{studies.__name__}.{kind}"
    study = getattr(import_module(package), "STUDY", None)
    if not isinstance(study, Study):
        raise ValueError(f"{package} is not a study; define STUDY = Study(...) in its __init__.py")
    for name, step in study.steps.items():
        if name not in STEP_NAMES:
            raise ValueError(f"{package} has a step named {name!r}; use one of {', '.join(STEP_NAMES)}")
        earlier = set(STEP_NAMES[: STEP_NAMES.index(name)]) & set(study.steps)
        if unknown := set(step.reads) - earlier:
            raise ValueError(
                f"{package}: step {name} reads {min(unknown)!r}; it can read only the study's earlier steps"
            )
        if unknown := set(step.settings) - set(study.settings.model_fields):
            raise ValueError(f"{package}: step {name} asks for the block {min(unknown)!r}; add it to the settings")
    return study
