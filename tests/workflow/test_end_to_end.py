"""Snakemake and DVC themselves, on the toy study. Each start costs seconds, so a test covers a whole story."""

import re
import shutil

from relulab.workflow.lock import lock_folder
from tests.workflow.output import jobs

STEPS = {f"{study}/{step}" for study in ("toy", "other") for step in ("data", "train", "figures")}


def snakemake(checkout, *arguments, succeeds=True):
    return checkout.call("snakemake", "--cores", "2", *arguments, succeeds=succeeds)


def test_snakemake_runs_what_is_stale_and_nothing_else(checkout):
    assert jobs(snakemake(checkout)) == STEPS | {"report"}
    assert checkout.read("results/other/figures/figure.txt") == "plain 4e-05"
    assert "Scales a number" in checkout.read("results/report.html")

    # As after a clone and a pull: no bookkeeping, and a result older than the one that it was made from.
    shutil.rmtree(checkout.folder / ".snakemake")
    shutil.rmtree(checkout.folder / ".relulab")
    (checkout.folder / "results/toy/data/number.txt").touch()
    assert "Nothing to be done" in snakemake(checkout)

    checkout.edit("src/relulab/studies/toy/figures.py", "plain", "bold")
    assert jobs(snakemake(checkout, "results/toy/figures/figure.txt")) == {"toy/figures"}
    assert checkout.read("results/toy/figures/figure.txt") == "bold 2.0"

    checkout.edit("config.yaml", "1e-05", "1000")
    assert "other/train: training diverged; lower the rate" in snakemake(checkout, "other", succeeds=False)
    assert checkout.read("results/other/train/scaled.txt") == "4e-05"


def test_a_given_config_replaces_the_default_one(checkout):
    (checkout.folder / "mine.yaml").write_text("studies: {my-study: {kind: toy}}")
    output = snakemake(checkout, "--dry-run", "--configfile", "mine.yaml")
    assert set(re.findall(r"wildcards: study=([\w-]+)", output)) == {"my-study"}


def test_refusals_are_one_message(checkout):
    assert "no study named 'tyo'; did you mean toy?" in snakemake(checkout, "tyo", succeeds=False)
    with lock_folder(checkout.folder):
        assert "another run is using" in snakemake(checkout, succeeds=False)
    checkout.edit("config.yaml", "rate", "rat")
    assert "config.yaml: studies.other.train.rat: unknown key" in snakemake(checkout, succeeds=False)
    assert not (checkout.folder / "results").exists()
