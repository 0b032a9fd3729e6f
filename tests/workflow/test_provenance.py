import json
import shutil
from pathlib import Path

import pytest

from relulab.workflow import dvc_keys, jobs
from relulab.workflow.config import parse_config
from relulab.workflow.layout import STAGING
from relulab.workflow.provenance import fresh_steps, report_is_fresh

TOY = "src/relulab/studies/toy"
ALL = {"data", "train", "figures"}


def configure(**blocks):
    return parse_config({"studies": {"toy": blocks}})


def stale(checkout, **blocks):
    return ALL - fresh_steps(configure(**blocks).studies["toy"], checkout.sources())


@pytest.fixture
def built(inside):
    study = configure().studies["toy"]
    assert stale(inside) == ALL
    for step in study.steps:
        jobs.run_step(study, step)
    assert not stale(inside)
    return inside


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        (f"{TOY}/figures.py", "plain", "bold", {"figures"}),
        (f"{TOY}/settings.py", "number * self.rate", "number / self.rate", {"train", "figures"}),
        (f"{TOY}/__init__.py", "Scales", "Multiplies", set()),
        ("src/relulab/network.py", "import numpy", "import  numpy", set()),
        ("data/number.txt", "4", "5", ALL),
        ("results/toy/train/scaled.txt", "2.0", "2.5", {"train", "figures"}),
        ("results/toy/figures/provenance.json", "{", "", {"figures"}),
    ],
)
def test_an_edit_makes_stale_what_depends_on_it(built, path, old, new, expected):
    built.edit(path, old, new)
    assert stale(built) == expected


def test_a_setting_counts_by_its_value(built):
    assert stale(built, train={"rate": 0.25}) == {"train", "figures"}
    assert stale(built, train={"rate": "5e-1"}) == set()


def test_a_step_made_from_other_results_is_stale(built):
    jobs.run_step(configure(train={"rate": 2}).studies["toy"], "train")
    assert stale(built, train={"rate": 2}) == {"figures"}


def test_an_added_file_counts_unless_hidden(built):
    Path("results/toy/figures/.DS_Store").touch()
    assert stale(built) == set()
    Path("results/toy/figures/extra.png").touch()
    assert stale(built) == {"figures"}


def test_package_versions_count_where_they_are_used(built, monkeypatch):
    built.edit(f"{TOY}/figures.py", 'STYLE = "plain"', 'STYLE = "plain"\n\ndef draw():\n    import seaborn')
    jobs.run_step(configure().studies["toy"], "figures")
    assert set(json.loads(built.read("results/toy/figures/provenance.json"))["packages"]) == {"matplotlib", "seaborn"}
    with monkeypatch.context() as patch:
        patch.setattr("relulab.workflow.recipes._release", lambda name: "99")
        assert stale(built) == {"figures"}


def test_the_record_holds_settings_and_seeds(built):
    record = json.loads(built.read("results/toy/train/provenance.json"))
    assert record["settings"] == {"train": {"rate": 0.5, "seed": 0}}
    assert record["seeds"] == {"train.seed": 0}


def test_a_failed_step_keeps_the_last_good_result(built):
    with pytest.raises(ValueError, match="diverged"):
        jobs.run_step(configure(train={"rate": 1000}).studies["toy"], "train")
    assert stale(built) == set()
    assert not list(STAGING.iterdir())


def test_a_kill_between_the_two_renames_loses_nothing(built):
    shutil.move("results/toy/train", STAGING / "toy.train.0" / "old")
    jobs.clear_staging()
    assert stale(built) == set()


def test_the_report_follows_results_template_and_its_own_file(built):
    for path, old, new in [
        ("src/relulab/report/page.html.jinja", "<html", "<html "),
        ("results/report.html", "Toy", "Joy"),
        ("results/toy/train/provenance.json", "scaled.txt", "other.txt"),
    ]:
        jobs.run_report(configure())
        assert report_is_fresh(configure(), built.sources())
        built.edit(path, old, new)
        assert not report_is_fresh(configure(), built.sources())


def test_dvc_keys_change_only_for_the_study_concerned(inside):
    def keys(rate):
        dvc_keys.write_keys(parse_config({"studies": {"toy": {}, "other": {"kind": "toy", "train": {"rate": rate}}}}))
        return {(path.name, path.read_text()) for path in Path(".relulab/keys").iterdir()}

    assert {name for name, _ in keys(1) ^ keys(2)} == {"other", "report"}
