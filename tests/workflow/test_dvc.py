"""DVC from end to end. Each start costs seconds, so a test is one long story."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from relulab.workflow.digests import digest_folder
from relulab.workflow.dvc_stages import asks_for_force
from relulab.workflow.dvc_watch import for_installed_package
from tests.workflow.output import jobs

ROOT = Path(__file__).parents[2]
DVC = (sys.executable, "-m", "dvc")
CLAIMS = """
from relulab.studies.common.findings import Claim, save_claims

def run(job):
    value = float((job.inputs["train"] / "scaled.txt").read_text())
    save_claims(job.out, [Claim("large", "It is large.", "above 1", {"scaled value": value}, value > 1)])
"""
TABLE_CONFIG = """
report: mine.html
studies:
  soil:
    kind: table
    data: {source: ../my tables, targets: [y]}
    problem: {lam: 3.0e-3}
    train: {width: 8, seeds: 2, steps: 200}
"""


@pytest.fixture
def call(tmp_path):
    """Run a command in a folder, with no environment activated, and return what it printed."""
    dropped = ("RELULAB_", "GIT_", "PYTHONDONTWRITEBYTECODE")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
    environment |= {"PATH": os.defpath, "OMP_NUM_THREADS": "1", "DVC_SITE_CACHE_DIR": str(tmp_path / "site")}
    for role in ("AUTHOR", "COMMITTER"):
        environment |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.invalid"}
    if sys.platform != "linux":
        environment["RELULAB_PYTHON"] = sys.executable

    def call(folder, *command, **variables):
        done = subprocess.run(command, cwd=folder, env=environment | variables, capture_output=True, text=True)
        output = done.stdout + done.stderr
        assert done.returncode == 0 and "Traceback" not in output, output
        return output

    return call


def commit(call, folder):
    call(folder, "git", "init")
    call(folder, "git", "add", ".")
    call(folder, "git", "commit", "-m", "Run")


def test_a_commit_is_rebuilt_pulled_edited_and_compared(checkout, call, tmp_path):
    home, outside = checkout.folder, tmp_path / "a number.txt"
    (home / "data/other.txt").write_text("6")
    (checkout.library / "studies/toy/claims.py").write_text(CLAIMS)
    step = '"claims": Step("relulab.studies.toy.claims", reads=("train",)),'
    checkout.edit("src/relulab/studies/toy/__init__.py", '"figures":', f'{step} "figures":')
    studies = "toy: {train: {rate: 0.5}}, other: {kind: toy, data: {source: data/other.txt}}"
    (home / "config.yaml").write_text(f"studies: {{{studies}}}")
    with (home / ".dvc/config").open("a") as file:
        file.write(f"    remote = store\n['remote \"store\"']\n    url = {tmp_path / 'my store'}\n")
    shutil.copy(ROOT / ".dvc/.gitignore", home / ".dvc")
    steps = {name: {f"{name}/{step}" for step in ("data", "train", "claims", "figures")} for name in ("toy", "other")}
    everything = steps["toy"] | steps["other"] | {"report"}
    commit(call, home)
    assert jobs(call(home, *DVC, "repro")) == everything
    assert call(home, "git", "status", "--porcelain") == "?? dvc.lock\n"
    commit(call, home)

    # Nothing is pushed yet, so the clone has only the lock file.
    for name in ("rebuilt", "pulled"):
        call(tmp_path, "git", "clone", home, f"{name} clone")
    rebuilt, pulled = tmp_path / "rebuilt clone", tmp_path / "pulled clone"
    assert jobs(call(rebuilt, *DVC, "repro")) == everything
    assert digest_folder(rebuilt / "results") == digest_folder(home / "results")
    assert not call(rebuilt, "git", "status", "--porcelain")

    call(home, *DVC, "push")
    call(pulled, *DVC, "pull")
    assert "Nothing to be done" in call(pulled, sys.executable, "-m", "snakemake", "--cores", "1")
    assert "Running stage" not in call(pulled, *DVC, "repro")
    assert "up to date" in call(pulled, *DVC, "status")
    assert not call(pulled, "git", "status", "--porcelain")

    setting = "config.yaml:studies.toy.train.rate=1e-05"
    output = call(home, *DVC, "exp", "run", "--temp", "--name", "slow", "-S", setting)
    assert jobs(output) == steps["toy"] - {"toy/data"} | {"report"}
    assert json.loads(call(home, *DVC, "metrics", "diff", "HEAD", "slow", "--json")) == {
        "summary/toy/metrics.json": {
            "claims.large.verdict": {"old": "reproduced", "new": "not reproduced"},
            "claims.large.scaled_value": {"old": 2.0, "new": 4e-05, "diff": 4e-05 - 2},
        }
    }

    outside.write_text("7")
    checkout.edit("config.yaml", "data/other.txt", str(outside))
    checkout.edit("src/relulab/studies/toy/figures.py", "plain", "bold")
    assert jobs(call(home, *DVC, "repro")) == steps["other"] | {"toy/figures", "report"}
    outside.write_text("8")
    assert jobs(call(home, *DVC, "repro")) == steps["other"] | {"report"}
    assert [checkout.read(f"results/{name}/figures/figure.txt") for name in steps] == ["bold 2.0", "bold 4.0"]


def test_a_forced_run_of_a_real_study_gives_the_same_bytes(call, tmp_path):
    """In a user's folder, which has neither the library nor a Snakefile."""
    home, tables = tmp_path / "my study", tmp_path / "my tables"
    for name in ("workflow/scripts/python.sh", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, home / name)
    (home / "dvc.yaml").write_text(for_installed_package((ROOT / "dvc.yaml").read_text()))
    (home / "config.yaml").write_text(TABLE_CONFIG)
    tables.mkdir()
    for start in (0, 8):
        rows = (f"{x},{abs(x - 6) + x % 3 / 4}\n" for x in range(start, start + 8))
        (tables / f"{start}.csv").write_text("x,y\n" + "".join(rows))
    commit(call, home)

    everything = {f"soil/{step}" for step in ("data", "train", "verify", "kernel", "claims", "figures")} | {"report"}
    assert jobs(call(home, *DVC, "repro", RELULAB_CORES="1")) >= everything
    files, lock = digest_folder(home / "results"), (home / "dvc.lock").read_text()
    assert {".png", ".pdf", ".npz", ".html"} <= {Path(name).suffix for name in files}
    output = call(home, *DVC, "repro", "--force", RELULAB_CORES="2")
    assert jobs(output) >= everything and "Provided cores: 2" in output
    assert digest_folder(home / "results") == files
    assert (home / "dvc.lock").read_text() == lock

    record = json.loads((home / "results/soil/train/provenance.json").read_text())
    assert record["seeds"] == {"train.seeds": 2} and "torch" in record["packages"]
    with (home / "results/soil/verify/gaps.csv").open() as file:
        trained = [float(row["gap"]) for row in csv.DictReader(file) if row["network"] != "optimum"]
    gaps = next(iter(json.loads((home / "summary/soil/metrics.json").read_text())["gaps"].values()))
    assert (gaps["optimum"]["proven_optimal"], gaps["trained"]["gap"]) == ("1 of 1", max(trained))
    plots = json.loads(call(home, *DVC, "plots", "show", "--json"))["data"]
    plot = plots["summary/soil/curves/training.csv"][0]["content"]
    assert plot["title"] == "soil" and plot["facet"]["field"] == "case"
    assert {(point["seed"], point["step"]) for point in plot["data"]["values"]} >= {("0", "200"), ("1", "200")}


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python /bin/dvc repro -sf study@a", True),
        ("python -m dvc exp run --force", True),
        ("dvc repro --force-downstream", False),
        ("dvc repro study@f", False),
    ],
)
def test_only_the_force_of_the_nearest_dvc_counts(command, expected):
    assert asks_for_force([["sh", "-f"], command.split(), ["dvc", "repro", "-f"]]) == expected
