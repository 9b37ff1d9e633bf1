"""Tables as people save them."""

import gzip

import numpy as np
import pytest

from warfast.cli.tables import read_problem

CLEAN = "kind,size,price\nred,1.5,10\nblue,2.25,20\nred,3,30.5\nblue,4,40\n"


@pytest.fixture
def read(tmp_path):
    def call(content, targets=("price",), ignore=(), name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        notes = []
        problem = read_problem(tmp_path / name, list(targets), list(ignore), notes.append)
        return problem.inputs.tolist(), problem.label(slice(None)).tolist(), notes

    return call


EXPECTED = [[0, 1, 1.5], [1, 0, 2.25], [0, 1, 3], [1, 0, 4]], [[10], [20], [30.5], [40]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.replace(",", separator) for separator in (";", "\t", "|", "   ", " , ")),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n \n", "\n,,\n", ",same\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.upper(),
        CLEAN.replace("red", " Red.", 1),
        "\ufeff" + CLEAN,
        "Report on price and size\n\n" + CLEAN,
        "price,,\n" + CLEAN,
        "# " + CLEAN,
        "# " + CLEAN.replace(",", " "),
        "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
        "\n".join(f"{i or ''},{line}" for i, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_every_form_gives_the_same_numbers(read, content):
    assert read(content)[:2] == EXPECTED


def test_gzip(read):
    assert read(gzip.compress(CLEAN.encode()), name="T.CSV.GZ")[:2] == EXPECTED
    with pytest.raises(ValueError, match="not a whole gzip file"):
        read(gzip.compress(CLEAN.encode())[:-9], name="t.csv.gz")


def test_rows_with_gaps_are_left_out_and_reported(read):
    *numbers, notes = read(CLEAN + "red,NA,1\nred,2,\n")
    assert tuple(numbers) == EXPECTED
    assert notes[-1] == "2 row(s) left out for a missing number, the first on line 6"


def test_several_targets_are_measured_in_their_deviations(read):
    inputs, labels, _ = read(CLEAN, targets=["price", "SIZE"])
    assert np.shape(inputs) == (4, 2)
    np.testing.assert_allclose(np.std(labels, axis=0), 1)


def test_ignore(read):
    assert read(CLEAN, ignore=["kind"])[0] == [[1.5], [2.25], [3], [4]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("kind,price\n", "no rows"),
        (CLEAN.replace("price", "cost"), "no header names the column 'price'.*kind,size,cost"),
        (CLEAN.replace("size", "price"), "several columns named 'price'"),
        (CLEAN.replace("2.25", "about 2"), "line 3, column 'size': 'about 2' is not a number"),
        (CLEAN.replace("2.25", "inf"), "line 3, column 'size'"),
        (CLEAN.replace("30.5", "#DIV/0!"), "line 4, column 'price'"),
        (CLEAN.replace("20", '"2,000"'), "line 3, column 'price': '2,000'"),
        (CLEAN.replace("1.5", '"1,5"'), "'30.5' is not a number with a decimal comma"),
        (CLEAN.replace("1.5", "1,5"), "line 2: 4 cell"),
        (CLEAN.replace("red", "a", 1), "too many for categories.*--ignore 'kind'"),
        (CLEAN.replace("red", '"red'), "line 2: a quote is not closed"),
        (CLEAN.replace("red", '"1,200"').replace("blue", "$9"), "'1,200' is not a number"),
        ("1\t2\n3\t4\n", "Add a first line of column names"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_table_names_its_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)
