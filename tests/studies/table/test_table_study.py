import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.linear_model import LinearRegression

from relulab.storage import read_json
from relulab.studies.common.cases import load_cases
from relulab.studies.table import STUDY
from relulab.studies.table.scores import gain_over_linear
from relulab.studies.table.stored import Fits, SplitTable

AWKWARD = r"=cost in $\frac{$"


@pytest.fixture
def analyze(run_study, tmp_path):
    def analyze(columns, targets, last="figures", **problem):
        pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
        data = {"source": str(tmp_path / "t.csv"), "targets": targets}
        return run_study(STUDY, {"data": data, "problem": problem, "train": {"width": 8, "seeds": 2, "steps": 5}}, last)

    return analyze


def creased(rows=60):
    """Two targets with one crease, in units far from standard."""
    u, v = np.random.default_rng(0).uniform(-1, 1, size=(2, rows))
    return {"east": 1e6 + 50 * u, "north": 1e-3 * v, AWKWARD: 300 + 40 * abs(u + v), "b": v - 2 * abs(u + v)}


def verdicts(folder):
    return {claim["id"]: claim["verdict"] for claim in read_json(folder / "claims" / "claims.json")}


def exhibits(folder):
    return [exhibit["name"] for exhibit in read_json(folder / "figures" / "gallery.json")["exhibits"]]


def test_a_shared_crease_is_found_and_reported_in_the_tables_units(analyze):
    folder = analyze(creased(), [AWKWARD, "b"])
    assert verdicts(folder) == {
        "optimum_is_proven": "reproduced",
        "training_is_optimal": "not reproduced",
        "network_beats_linear": "reproduced",
        "kernel_explains_network": "reproduced",
    }
    assert exhibits(folder) == ["maps", "errors", "training"]
    table, fits = SplitTable.load(folder / "data"), Fits.load(folder / "kernel")
    u, v = (fits.axes[0, :, None] - 1e6) / 50, fits.axes[1] / 1e-3
    assert np.abs(fits.on_grid["best"][..., 0] - 300 - 40 * abs(u + v)).mean() < 1

    test, X = table.held_out, table.X / table.X.std(axis=0)
    misses = LinearRegression().fit(X[~test], table.Y[~test]).predict(X[test]) - table.Y[test]
    errors = pd.read_csv(folder / "figures" / "errors.csv")
    np.testing.assert_allclose(errors["linear fit"], np.sqrt(np.mean(misses**2, axis=0)), rtol=1e-6)
    assert errors["target"][0] == f"'{AWKWARD}"
    pair = misses, (fits.at_rows["best"] - table.Y)[test]
    interval = ttest_rel(
        *(np.mean(miss**2 / table.Y[~test].var(axis=0), axis=1) for miss in pair)
    ).confidence_interval()
    gain = gain_over_linear(table, fits)
    assert (gain.low, gain.high) == pytest.approx(interval, rel=1e-6)


def test_held_out_rows_reach_no_fit_and_no_target_reaches_its_own_kernel(analyze):
    columns = creased(24)
    folder = analyze(columns, [AWKWARD, "b"], last="kernel")
    test, cases = SplitTable.load(folder / "data").held_out, load_cases(folder / "data")
    np.testing.assert_array_equal(cases["without_target_0"].problem.Y, cases["all_targets"].problem.Y[:, 1:])
    spoiled = analyze({name: values + 7 * test for name, values in columns.items()}, [AWKWARD, "b"], last="kernel")
    for model, values in Fits.load(folder / "kernel").at_rows.items():
        np.testing.assert_array_equal(values[~test], Fits.load(spoiled / "kernel").at_rows[model][~test])


def test_one_feature_and_one_target_at_zero_lam(analyze):
    x = np.linspace(0, 3, 12)
    folder = analyze({"x": x, "y": np.sin(2 * x)}, ["y"], lam=0)
    table, fits = SplitTable.load(folder / "data"), Fits.load(folder / "kernel")
    np.testing.assert_allclose(fits.at_rows["best"][~table.held_out], table.Y[~table.held_out], atol=1e-6)
    assert "sobolev" in fits.on_grid
    assert exhibits(folder)[0] == "curves"
    assert len(load_cases(folder / "data")["half_rows"].problem.X) == 5


def test_many_features_never_claim_a_proof_that_is_missing(analyze):
    values = np.random.default_rng(1).normal(size=(40, 9))
    folder = analyze(dict(zip("abcdefghy", values.T, strict=True)), ["y"], lam=0.05)
    proven = read_json(folder / "verify" / "all_targets" / "optimum_certificate.json")["status"] == "optimal"
    answer = read_json(folder / "figures" / "gallery.json")["answers"][1]["answer"]
    assert answer.startswith("Yes" if proven else "Undecided")
    assert verdicts(folder)["optimum_is_proven"] == ("reproduced" if proven else "inconclusive")
    assert exhibits(folder)[0] == "predictions"


@pytest.mark.parametrize(("rows", "last"), [(1, "claims"), (2, "figures"), (5, "claims")])
def test_a_few_rows_with_constant_columns(analyze, rows, last):
    folder = analyze({"x": np.arange(rows), "one": 1.0, "y": 2 * np.arange(rows), "z": 0.1}, ["y", "z"], last)
    assert verdicts(folder)["network_beats_linear"] == "inconclusive"
    np.testing.assert_allclose(
        Fits.load(folder / "kernel").at_rows["best"], [[2 * x, 0.1] for x in range(rows)], atol=1e-9
    )


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": [1, 2, 1], "y": [0, 1, 2]}, "data rows 1 and 3 have equal features"),
        ({"x": np.arange(5001), "y": 0}, "5,001 rows, but a table study takes 5,000"),
        ({"x": [1, 1e300], "y": 0}, "column 'x' has values beyond"),
    ],
)
def test_a_table_that_cannot_be_fitted_is_refused_at_once(analyze, columns, message):
    with pytest.raises(ValueError, match=message):
        analyze(columns, ["y"], last="data", lam=0)


def test_only_a_file_is_an_input():
    assert STUDY.settings().data.input_files() == []
    assert [path.name for path in STUDY.settings(data={"source": "a/b.csv"}).data.input_files()] == ["b.csv"]
