import csv
import json

import numpy as np
import pandas as pd
import pytest

from relulab.figures.gallery import Gallery
from relulab.figures.theme import new_figure


def line():
    figure, ax = new_figure(width=2, height=1.5)
    ax.plot([0, 1], [1, 0])
    return figure


def test_files_have_the_same_bytes_whatever_the_date(tmp_path, monkeypatch):
    for name, date in ("a", "0"), ("b", "1000000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", date)
        with Gallery(tmp_path / name) as gallery:
            gallery.add("line", line(), "A line.")
    first, second = ({path.name: path.read_bytes() for path in (tmp_path / name).iterdir()} for name in "ab")
    assert set(first) == {"line.png", "line.pdf", "gallery.json"}
    assert first == second


def test_tables_keep_numbers_exact_and_text_inert(tmp_path):
    frame = pd.DataFrame({"=name": ["=1+1", None], "value": [-1e-20, np.nan], "count": [1, 2], "bound": [np.inf, 1]})
    with Gallery(tmp_path) as gallery:
        gallery.add_table("table", frame, "Values.")
    (table,) = json.loads((tmp_path / "gallery.json").read_text())["exhibits"]
    assert table["rows"] == [["=1+1", -1e-20, 1, "inf"], [None, None, 2, 1.0]]
    header, row, _ = csv.reader((tmp_path / "table.csv").read_text().splitlines())
    assert (header[0], row[:2]) == ("'=name", ["'=1+1", "-1e-20"])


@pytest.mark.parametrize(("name", "message"), [("first", "already holds"), ("a/b", "cannot name a file")])
def test_a_bad_name_is_refused_and_leaves_no_index(tmp_path, name, message):
    with pytest.raises(ValueError, match=message), Gallery(tmp_path) as gallery:
        gallery.add_table("first", pd.DataFrame({"a": [1]}), "")
        gallery.add_table(name, pd.DataFrame({"a": [1]}), "")
    assert not (tmp_path / "gallery.json").exists()
