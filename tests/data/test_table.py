import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_linnerud

from relulab.data import csv_file
from relulab.data.bundled import CREDITS
from relulab.data.table import read_table


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "my table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


def test_reads_back_what_pandas_wrote_to_the_last_bit(write):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(50, 4)) * 10.0 ** rng.integers(-30, 30, size=(50, 4))
    table = read_table(write(pd.DataFrame(values, columns=["a", "b, c", "µ$", "d"]).to_csv(index=False)), ["d", "b, c"])
    assert (table.features, table.targets) == (["a", "µ$"], ["d", "b, c"])
    np.testing.assert_array_equal(np.hstack([table.X, table.Y]), values[:, [0, 2, 3, 1]])


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffx,y\r\n1,2\r\n3,4",
        "x,y\r1,2\r3,4\r",
        '\n x , "y"\n\n"1", 2.\n,\n+3 ,.4e1\n\n',
        ',x,note,y\n0,1,"two\nlines",2\n1,3,,4\n',
    ],
)
def test_harmless_differences_give_the_same_arrays(write, content):
    table = read_table(write(content), "y", ["x"])
    assert (table.X.tolist(), table.Y.tolist()) == ([[1], [3]], [[2], [4]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,y\n", "no data"),
        ("x,Y\n1,2\n", "no column 'y'; did you mean 'Y'"),
        ("x,y\n1,2\n\n3,\n", "row 4, column 'y': the value is missing"),
        ("x,y\nNaN,2\n", "row 2, column 'x': the value is missing"),
        ("x,y\ninf,2\n", "'inf' is not a plain number"),
        ("x,y\n1_0,2\n", "'1_0' is not a plain number"),
        ('x,y\n"1,234",2\n', "'1,234' is not a plain number"),
        ("x,y\n1e999,2\n", "too large"),
        ("x,y,x\n1,2,3\n", "columns 1 and 3 are all named 'x'"),
        ("x,y\n1,2\n3\n", "row 3 has 1 cells but the header has 2"),
        ("x,y\n0,1,2\n", "row 2 has 3 cells"),
        ('x,y\n1,"2\n3,4\n', "row 2 is not valid CSV"),
        ("x;y\n1,5;2\n", "semicolons"),
        ("x\ty\n1\t2\n", "tabs"),
        ("My data\nx,y\n1,2\n", "remove any title"),
        (",x,y\n0,1,2\n", "column 1 has no name"),
        ("Unnamed: 0,x,y\n0,1,2\n", "column 1 has no name"),
        ("x,y\n1,2\n".encode("utf-16"), "row 1 is not UTF-8"),
        (b"x,y\n1,2\n\xb5,3\n", "row 3 is not UTF-8"),
    ],
)
def test_an_uncertain_file_is_refused_with_its_place(write, content, message):
    with pytest.raises(ValueError, match=f"my table.csv.*{message}"):
        read_table(write(content), ["y"])


@pytest.mark.parametrize(
    ("targets", "features", "message"),
    [
        (None, None, "targets must name at least one column; choose from 'x', 'y'"),
        (1, None, "targets must name"),
        (["y"], [], "features must name"),
        (["y", "y"], None, "lists 'y' 2 times"),
        (["y"], ["x", "y"], "'y' is both a target and a feature"),
        (["x", "y"], None, "every column is a target"),
    ],
)
def test_a_bad_choice_of_columns_is_refused(write, targets, features, message):
    with pytest.raises(ValueError, match=message):
        read_table(write("x,y\n1,2\n"), targets, features)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS"])
def test_size_limits(write, monkeypatch, limit):
    monkeypatch.setattr(csv_file, limit, 1)
    with pytest.raises(ValueError, match="over the limit of 1"):
        read_table(write("x,y\n1,2\n3,4\n"), ["y"])


def test_a_source_that_is_not_there(tmp_path):
    for path in (tmp_path, tmp_path / "gone.csv"):
        with pytest.raises(ValueError, match=r"check the path|holds no \.csv file"):
            read_table(path, ["y"])
    with pytest.raises(ValueError, match="choose from sklearn:"):
        read_table("sklearn:linerud")


def test_bundled_sets():
    table, (X, Y) = read_table("sklearn:linnerud"), load_linnerud(return_X_y=True)
    assert table.targets == ["Weight", "Waist", "Pulse"]
    np.testing.assert_array_equal(np.hstack([table.X, table.Y]), np.hstack([X, Y]))
    assert {name: read_table(f"sklearn:{name}").Y.shape[1] for name in CREDITS} == {
        name: 3 if name == "linnerud" else 1 for name in CREDITS
    }
