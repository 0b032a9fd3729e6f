"""A study's results in a few lines, for the terminal."""

import csv
from collections import Counter
from pathlib import Path

from relulab.storage import read_json

_FINDINGS = {"reproduced": "holds", "not reproduced": "does not hold", "inconclusive": "inconclusive"}


def describe_outcome(folder: Path) -> str:
    with (folder / "verify" / "gaps.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    lines = [""]
    for optimum in (row for row in rows if row["network"] == "optimum"):
        trained = [row for row in rows if row["case"] == optimum["case"] and row is not optimum]
        if trained:
            lines += _describe_case(optimum, trained)
    lines.append("Findings")
    for claim in read_json(folder / "claims" / "claims.json"):
        lines.append(f"  {_FINDINGS[claim['verdict']]:<15}{claim['statement']}")
    return "\n".join([*lines, ""])


def _describe_case(optimum: dict[str, str], trained: list[dict[str, str]]) -> list[str]:
    gaps = [float(row["gap"]) for row in trained]
    statuses = ", ".join(f"{count} {status}" for status, count in Counter(row["status"] for row in trained).items())
    return [
        f"{optimum['label']} ({optimum['problem']})",
        f"  {'best network':<15}{optimum['status']}: objective {float(optimum['objective']):.6g}, "
        f"lower bound {float(optimum['lower_bound']):.6g}, gap {float(optimum['gap']):.2g}",
        f"  {'trained':<15}{statuses}: gaps from {min(gaps):.2g} to {max(gaps):.2g}, "
        f"judged at {float(trained[0]['tol']):g}",
    ]
