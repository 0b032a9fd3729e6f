import datetime
import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from relulab.data import limits
from relulab.data.table import read_table

FRAME = pd.DataFrame(
    {"x": [1.234, -2.5, 3.0, 0.1], "soil": ["b", "a", "b", "a"], "wet": [True, False, True, True], "y": [1, 2, 3, 4]},
    index=[7, 3, 9, 4],
)
ARRAYS = {name: np.array(FRAME[name].tolist()) for name in FRAME}
SAVERS = {
    "csv": FRAME.to_csv,
    "xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "parquet": FRAME.astype({"soil": "category"}).to_parquet,
    "npz": lambda path: np.savez_compressed(path, **ARRAYS),
    "npy": lambda path: np.save(path, np.rec.fromarrays(ARRAYS.values(), names=list(ARRAYS))),
}


def save_book(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("suffix", SAVERS)
def test_every_format_gives_the_same_table_and_refuses_damage(tmp_path, suffix):
    SAVERS[suffix](path := tmp_path / f"t.{suffix}")
    table = read_table(path, "Y")
    assert table.features == ["x", "soil=a", "soil=b", "wet"]
    assert table.X.tolist() == [[1.234, 0, 1, 1], [-2.5, 1, 0, 0], [3, 0, 1, 1], [0.1, 1, 0, 1]]
    assert read_table(path, "y", skip_rows=table.rows[1]).Y.tolist() == [[1], [3], [4]]
    assert read_table(path, "y", categorical="y").categories["y"] == ["1", "2", "3", "4"]
    path.write_bytes(path.read_bytes()[:-6])
    with pytest.raises(ValueError, match=r"damaged|row 5 has 4 cells"):
        read_table(path, "y")


@pytest.mark.parametrize("suffix", SAVERS)
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, suffix, limit):
    SAVERS[suffix](path := tmp_path / f"t.{suffix}")
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(ValueError, match="over the limit of 3;"):
        read_table(path, "y")


def test_a_small_file_that_unpacks_to_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 100_000)
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 100_000)
    frame = pd.DataFrame({"x": ["a" * 10_000] * 50, "y": 1})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx")
    np.savez_compressed(tmp_path / "t.npz", y=np.zeros(50_000))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(frame.to_csv().encode()))
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=r"unpack.* over the limit"):
            read_table(path, "y")


def test_a_declared_shape_is_refused_before_it_is_allocated(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    with zipfile.ZipFile(tmp_path / "t.npz", "w") as archive:
        archive.writestr("y.npy", header.getvalue())
    with pytest.raises(ValueError, match="1,000,000,000,000 rows, over the limit"):
        read_table(tmp_path / "t.npz", "y")


def test_a_workbook(tmp_path):
    rows = [["x", "day", "y"], [1.234, datetime.date(1970, 1, 3), "2,5"], [2, datetime.date(1970, 1, 5), None]]
    path = save_book(tmp_path / "t.xlsx", Notes=[["hello"]], Data=rows)
    with pytest.raises(ValueError, match=r"sheets 'Notes', 'Data'; .*--sheet"):
        read_table(path, "y")
    with pytest.raises(ValueError, match="no sheet 'z'"):
        read_table(path, "y", sheet="z")
    with pytest.raises(ValueError, match="sheet 'Data', row 3, column 'y': the value is missing"):
        read_table(path, "y", "x", sheet="data")
    table = read_table(path, "y", sheet="Data", date_format="iso", missing="drop")
    assert (table.X.tolist(), table.Y.tolist()) == ([[1.234, 2]], [[2.5]])


def test_a_parquet_column_of_lists_can_be_left_out(tmp_path):
    pd.DataFrame({"tags": [[1], [2, 3]], "x": [1, None], "y": [3, 4]}).to_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(ValueError, match=r"column 'tags' holds list.*--ignore tags"):
        read_table(path, "y")
    assert read_table(path, "y", ignore="tags", missing="drop").Y.tolist() == [[3]]


def test_matrices_in_an_npz(tmp_path):
    path, X = tmp_path / "t.npz", np.arange(6.0).reshape(3, 2)
    np.savez(path, X=X, Y=-X)
    table = read_table(path, "Y")
    assert (table.features, table.targets, table.Y.tolist()) == (["X1", "X2"], ["Y1", "Y2"], (-X).tolist())
    np.savez(path, data=X, columns=["a", "b"])
    assert read_table(path, "b").features == ["a"]
    np.savez(path, X=X, y=X[:, 0], X_test=X[:1])
    with pytest.raises(ValueError, match=r"different lengths.*--sheet X,y"):
        read_table(path, "y")
    assert read_table(path, "y", sheet="X,y").X.tolist() == X.tolist()
    np.savez(path, y=np.array([{}, {}]))
    with pytest.raises(ValueError, match="Python objects"):
        read_table(path, "y")
