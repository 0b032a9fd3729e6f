import re
from pathlib import Path

import pytest

import relulab

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs/api.md").read_text()


@pytest.mark.parametrize("package", [relulab, *(getattr(relulab, name) for name in relulab._SUBPACKAGES)])
def test_every_public_name_exists_and_is_in_the_reference(package):
    for name in package.__all__:
        assert getattr(package, name) is not None
        assert re.search(rf"`(relulab\.)?{name}\b", REFERENCE), name


def test_the_estimator_example_runs(capsys):
    exec(re.search(r"```python\n(.*?)```", REFERENCE, re.DOTALL)[1], {})
    assert capsys.readouterr().out.startswith("optimal")


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
