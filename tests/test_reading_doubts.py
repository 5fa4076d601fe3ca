"""A file is read rightly, or a message names the cause and the option."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from rulenet.tables.reading import read_frame, read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

FILES = Path(__file__).with_name("files")
ROWS = "".join(f"{n},{'ab'[n % 2]},{'xy'[n % 3 > 0]}\n" for n in range(20))


@pytest.fixture
def place(tmp_path):
    """Give the path of a sample file, or of a new one with this text."""

    def place(content, name="table.csv"):
        if "\n" not in content:
            return FILES / content
        (tmp_path / name).write_text(content, "utf-8")
        return tmp_path / name

    return place


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    ("content", "name", "start"),
    [
        ("typed_beside_text.xlsx", "weight", [1.234, 2.125, 3]),
        ("comment_after_attribute.arff", "spend", ["small", "big", "small", "big"]),
        ("weights_and_comments.arff", "ill", ["no", "yes", "yes"]),
        ("group_row_above_header.csv", "tea", [20, 21]),
        ("name_is_also_a_value.csv", "member", ["member", "guest"]),
        ("single_quotes.csv", "column_1", ["small", "large"]),
        ("r_missing_target.csv", "sex", [*["female", "male"] * 2, "female", None]),
        ('"a" "b"\n"x" NA\n"NA" "y"\n', "b", [None, "y"]),
        ('"a" "b"\n"x" NA\n"NA" "y"\n', "a", ["x", "NA"]),
        ('"land","n"\nNA,1\nZA,2\n', "land", ["NA", "ZA"]),
        ("a,b\n'x, y', 'it''s'\n", "b", ["it's"]),
        ("a,b\n't Hart,1\n'Ada',2\n", "a", ["'t Hart", "'Ada'"]),
        ('a,b\n1, "x, y" \n', "b", ["x, y"]),
        ('a\tb\n1\t12"\n2\t14"\n', "b", ['12"', '14"']),
        ('a,place\n1,"51.5,-0.1"\n2,"48.9,2.4"\n', "place", ["51.5,-0.1"]),
        ("\nsales\n1\n\n3\n4\n\n", "sales", [1, None, 3, 4]),
        ("sales\n\n1\n\n3\n\n4\n", "sales", [1, 3, 4]),
        ("a,b\n1,2\n\n3,4\n", "a", [1, 3]),
        (f"a,b\n1,{'x' * 200_000}\n2,y\n", "b", ["x" * 200_000, "y"]),
    ],
    ids=lambda value: str(value)[:24],
)
def test_the_right_values(place, content, name, start):
    assert values(read_frame(place(content))[name])[: len(start)] == start


@pytest.mark.parametrize(
    ("content", "cause", "options", "shape"),
    [
        ("inches.tsv", "line 2 joins.*quote to none", {"quote": "none"}, (4, 3)),
        ("inches.tsv", "quote to '\"'", {"quote": '"'}, (2, 3)),
        ('a\tb\n"x" y\t1\n', "line 2 has a stray quote", {"quote": "none"}, (1, 2)),
        ("spaces_then_tab.data", "set separator", {"separator": " "}, (None, 5)),
        ("a b,c\n1 2,x\n3 4,y\n", "set separator", {"separator": ","}, (2, 2)),
        ("second_header_row.csv", "line 2 .*header_rows", {"header_rows": 2}, (24, 4)),
        (f"n,p,q\nkg,,\n{ROWS}", "line 2 .*header_rows", {"header_rows": 2}, (20, 3)),
        (f"n,p,q\nA,B,C\nD,E,F\n{ROWS}", "line 2", {"header_rows": 3}, (20, 3)),
        (f"Who,,What\nn,p,q\n{ROWS}", "skip_lines to 1", {"skip_lines": 1}, (20, 3)),
        (f"2020,,2021\nn,p,q\n{ROWS}", "skip_lines", {"skip_lines": 1}, (20, 3)),
        (f"n,p,q\n{ROWS * 60}n,p,q\n{ROWS}", "line 1202 repeats", None, None),
        (
            "land,2020,2021\nPeru,1,2\nChad,3,4\n",
            "set header",
            {"header": True},
            (2, 3),
        ),
        ("two_tables.csv", "second table .* line 15", None, None),
        (f"n,p,q\n{ROWS}\nm,r,s\n{ROWS}", "second table .* line 23", None, None),
        (f"n,p,q\n{ROWS},,\nSource: us,,\n", "a note begins at line 23", None, None),
        ("nul_in_a_cell.csv", "line 2 has a NUL", None, None),
        ('a,b\n"x\ny",1\n\n2,3,4\n5,6\n', "line 5 has 3 cells", None, None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_doubt_is_named(place, content, cause, options, shape):
    with pytest.raises(ValueError, match=cause):
        read_frame(place(content))
    if options:
        rows, columns = read_frame(place(content), **options).shape
        assert (shape[0] and rows, columns) == shape


def test_the_command_line_names_flags_and_leaves_users_text(run, place):
    path = place("a;set decimal to {x}\n1;1,234\n")
    (note,) = run(f"fit {path}", 2)[1]
    assert note.endswith("'set decimal to {x}' is ambiguous: give --decimal ',' or '.'")


def test_a_row_past_the_limit_is_refused(place, monkeypatch):
    monkeypatch.setattr("rulenet.tables.delimited.LONGEST_ROW", 100)
    with pytest.raises(ValueError, match="a row is over 16 MB"):
        read_frame(place(f"a,b\n1,{'x' * 300}\n2,y\n"))


def test_a_hidden_sheet_is_read_only_by_name():
    assert list(read_frame(FILES / "hidden_first.xlsx")) == ["age", "ill"]
    hidden = pd.ExcelFile(FILES / "hidden_first.xlsx", "calamine").sheet_names[0]
    assert "age" not in read_frame(FILES / "hidden_first.xlsx", sheet=hidden)


def test_typed_and_written_numbers_share_a_column(tmp_path):
    book = Workbook()
    for row in ["a", 0.5], [1.234, 1.5e-7], ["1.234", 1e20], ["2,5", 3]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    frame = read_frame(path, header=True)
    assert frame.to_dict("list") == {"a": [1.234, 1234, 2.5], "0.5": [1.5e-7, 1e20, 3]}


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_other_workbooks(suffix):
    frame = read_frame(FILES / f"hidden_first.{suffix}")
    assert frame.equals(read_frame(FILES / "hidden_first.xlsx"))


def test_arff_weights_come_with_the_target(place):
    assert read_table(FILES / "weights_and_comments.arff")[1].attrs == {
        "sample_weight": [5, 1, 1]
    }
    top = "@relation r\n@attribute a real%c d\n@attribute b {'x % y',5%}%c\n@data % c\n"
    _, y = read_table(place(top + "{0 1, 1 5%}, {.5}\n\n% c\n2,'x % y'%c\n", "a.arff"))
    assert (values(y), y.attrs["sample_weight"]) == (["5%", "x % y"], [0.5, 1])


def test_a_parquet_folder_is_one_table(tmp_path):
    table = pd.DataFrame({"year": [2023, 2024], "x": [1.5, 2], "y": ["a", "b"]})
    table.to_parquet(tmp_path / "parts", partition_cols=["year"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    assert read_frame(tmp_path / "parts").equals(table)
    table[1:].assign(z=7).drop(columns="year").to_parquet(
        tmp_path / "parts" / "year=2024" / "z.parquet"
    )
    assert values(read_frame(tmp_path / "parts")["z"]) == [None, None, 7]


@pytest.mark.parametrize("numbers", [[2**64 - 1, 1], [2**63 + 1, None], [5, None]])
def test_unsigned_numbers_do_not_wrap(tmp_path, numbers):
    pd.DataFrame({"a": pd.array(numbers, "UInt64")}).to_parquet(tmp_path / "a.pq")
    assert values(read_frame(tmp_path / "a.pq")["a"]) == numbers


def test_a_wide_table_is_read_as_pandas_reads_it(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(30, 300)).round(3)).add_prefix("x")
    table = table.assign(
        x7=range(30), x150="word", x200=table["x1"].where(table["x1"] > 0)
    )
    table.to_csv(tmp_path / "wide.csv", index=False)
    assert read_frame(tmp_path / "wide.csv").equals(pd.read_csv(tmp_path / "wide.csv"))
