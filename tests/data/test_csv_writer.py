import csv

import numpy as np
import pytest

from relulab.data.csv_writer import csv_text, write_csv
from relulab.data.table import read_table


@pytest.mark.parametrize(
    "names", [["=1+1", "-x", "@a"], ["'=a", "$µ$", 'a "b", c'], ["400", "1e3", "5"], ["# of rooms", "a;b", "c;d"]]
)
def test_names_and_numbers_come_back(tmp_path, names):
    values = np.random.default_rng(0).normal(size=(3, 3))
    write_csv(tmp_path / "t.csv", names, values)
    table = read_table(tmp_path / "t.csv", [])
    assert (table.features, table.X.tolist()) == (names, values.tolist())


def test_no_text_is_a_formula(tmp_path):
    rows = [["=A1", -1.5], ["+x", None], ["=A1", np.nan]]
    assert list(csv.reader(csv_text(["=a", "b"], rows).splitlines())) == [
        ["'=a", "b"],
        ["'=A1", "-1.5"],
        ["'+x", ""],
        ["'=A1", ""],
    ]
    write_csv(tmp_path / "t.csv", ["=a", "b"], rows)
    assert read_table(tmp_path / "t.csv", [], "=a").categories == {"=a": ["+x", "=A1"]}
