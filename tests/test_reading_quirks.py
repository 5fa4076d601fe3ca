"""Files as spreadsheets and people write them, and the fast paths for large ones."""

import csv
import unicodedata
import warnings
from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rulenet.tables import cells
from rulenet.tables.reading import read_frame

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def read(tmp_path):
    def read(content, *arguments, **options):
        (path := tmp_path / "table.csv").write_text(content, "utf-8")
        return plain(read_frame(path, *arguments, **options))

    return read


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def outcome(path, **options):
    """Give all that a reader of the file would learn: values, warnings or an error."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            frame = read_frame(path, **options)
        except ValueError as error:
            return str(error)
    return plain(frame), list(frame.dtypes), [str(each.message) for each in caught]


ODD = ["x", "7 up", '"', "a\nb", 'a"b', "a,b; c", "é", "a\tb", "it's", "NA"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    rows=st.lists(st.lists(st.sampled_from(ODD), min_size=3, max_size=3), max_size=5),
    separator=st.sampled_from(",;\t§"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_python_writes_is_read_back(tmp_path_factory, rows, separator, quoting):
    path, rows = tmp_path_factory.getbasetemp() / "written.csv", [[*"xyz"], *rows]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=separator, quoting=quoting)
        writer.writerows([[*"abc"], *rows])
    options = {"separator": separator, "header_rows": 1, "quote": '"'}
    assert read_frame(path, **options).to_numpy().tolist() == rows


@settings(max_examples=100, deadline=None, derandomize=True)
@given(
    column=st.lists(
        st.text("0019.,+-e", max_size=5)
        | st.sampled_from(["NAN", "INF", "nan(1)", "9007199254740993", "0x1", "NA"]),
        min_size=1,
        max_size=2,
    ),
    decimal=st.sampled_from(".,"),
)
def test_bare_numbers_are_read_as_any_are(tmp_path_factory, column, decimal):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text("a;b\n" + "".join(f"{cell};1\n" for cell in column))
    fast = outcome(path, decimal=decimal, header_rows=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cells, "bare_numbers", lambda *_: {})
        assert fast == outcome(path, decimal=decimal, header_rows=1)


def test_a_large_file_keeps_its_rows_and_line_numbers(read):
    text = "a,b\n" + "".join(f'{row},"x"\n' for row in range(3000))
    assert read(text)["a"] == list(range(3000))
    with pytest.raises(ValueError, match="line 2502 has a stray quote"):
        read(text.replace('2500,"x"', '2500,"x'))


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12%", "7.5%"], [12, 7.5]),
        (["$(1,200.50)", "($3)", "4.25-", "5"], [-1200.5, -3, -4.25, 5]),
        (["(1)", "(2)"], ["(1)", "(2)"]),
        (["1" * 20, "2"], ["1" * 20, "2"]),
        (["1", "#DIV/0!"], [1, None]),
        ([unicodedata.normalize("NFD", "é"), "a\xa0b"], ["é", "a b"]),
    ],
)
def test_values_as_they_are_displayed(read, column, expected):
    assert read("a;b\n" + "".join(f"{cell};1\n" for cell in column))["a"] == expected


@pytest.mark.parametrize("pair", [["$1", "£2"], ["12%", "0.12"]])
def test_units_are_not_mixed(read, pair):
    with pytest.warns(UserWarning, match="mixes|only some"):
        assert read("a,b\n{},1\n{},1\n".format(*pair))["a"] == pair


def test_missing_names_more_words_for_no_value(read, tmp_path):
    text = "a,b\n1,x\n-,-\n-999,y\n"
    with pytest.warns(UserWarning, match="'-' in row 2.*set missing"):
        read(text)
    expected = {"a": [1, None, None], "b": ["x", None, "y"]}
    assert read(text, missing=["-", "-999"]) == expected
    pd.DataFrame({"a": [1.5, -999]}).to_parquet(path := tmp_path / "table.parquet")
    assert plain(read_frame(path, missing="-999")) == {"a": [1.5, None]}


def test_a_total_is_skipped_only_if_it_adds_up(read):
    with pytest.warns(UserWarning, match="skipped the last row, 'Total'"):
        assert read("a;b\nx;1,5\ny;2\nTotal;3,5\n")["b"] == [1.5, 2]
    assert read("a;b\nnone;1\npartial;2\ntotal;4\n")["b"] == [1, 2, 4]


def test_a_title_above_a_table_without_a_header(read):
    with pytest.warns(UserWarning, match="skipped a title above line 3"):
        assert read("Results,,\n,,\n1,2,3\n4,5,6\n")["column_1"] == [1, 4]
    assert read("1,,\n1,2,3\n4,5,6\n")["column_1"] == [1, 1, 4]


def test_names_are_found_in_another_spelling_unless_that_is_ambiguous(read):
    kinds = {"weight_kg": "number", "a": "number", "A": "number"}
    found = read("A,Weight Kg,a\n1,2,3\n", kinds)
    assert found == {"A": [1], "weight_kg": [2], "a": [3]}
    with pytest.raises(ValueError, match="no column 'weight_kg'"):
        read("A,Weight Kg,weight-kg,a\n1,2,2,3\n", kinds)


def test_a_header_of_other_names_is_never_data(read):
    text, kinds = "p,q\n" + "x,y\n" * 10, {"a": "text", "b": "text"}
    with pytest.raises(ValueError, match="'a', 'b', but the file's are 'p', 'q'"):
        read(text, kinds)
    assert read(text, kinds, header=False, skip_lines=1)["a"] == ["x"] * 10


def test_sheets(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for name, columns in ("cover", ["note"]), ("one", [*"ab"]), ("two", [*"cde"]):
            pd.DataFrame(1, [0], columns).to_excel(book, sheet_name=name, index=False)
    assert list(read_frame(path)) == [*"ab"]
    assert list(read_frame(path, sheet="two")) == [*"cde"]
    with pytest.raises(ValueError, match="unknown sheet 'x'; try cover, one, two"):
        read_frame(path, sheet="x")


@pytest.mark.parametrize(
    "content",
    [
        "a,b,c\n1,x,3,\n2,y,4,\n",
        "a,b,c,\n1,x,3\n2,y,4\n",
        "# By me, today\na,b,c\n1,x,3\n2,y,4\n",
    ],
)
def test_spare_separators_and_comments_are_no_part_of_a_table(read, content):
    assert read(content) == {"a": [1, 2], "b": ["x", "y"], "c": [3, 4]}


@pytest.mark.parametrize(
    ("declaration", "row"),
    [
        ("@attribute a INTEGER [0,9]", "1.5,'x y',?"),
        ("@attribute\ta\treal % A comment", "1.5,'x y',?,"),
        ("@attribute a numeric", "1.5  'x y'\t?"),
        ("@attribute a numeric", "1.5,'x y',"),
        ("@attribute a numeric", "1.5,,'x y',,?"),
    ],
)
def test_arff_as_people_write_it(tmp_path, declaration, row):
    lines = ["@relation r", declaration, "@attribute b string", "@attribute c real"]
    (path := tmp_path / "a.arff").write_text("\n".join([*lines, "@data", "% So", row]))
    assert plain(read_frame(path)) == {"a": [1.5], "b": ["x y"], "c": [None]}


def test_a_second_header_is_named(read):
    with pytest.raises(ValueError, match="line 12 repeats the names of line 1"):
        read(2 * ("a,b\n" + "x,u\ny,v\n" * 5))


def test_merged_cells_all_hold_their_value(tmp_path):
    table = pd.DataFrame({"a": [*"xxyy"], "b": [1, 2, 1, 2], "c": [0.5, None, 2, 3]})
    table["d"] = pd.to_datetime(["2024-01-31", "2024-01-31 12:30"] * 2, format="mixed")
    table.set_index(["a", "b"]).to_excel(path := tmp_path / "book.xlsx", startcol=1)
    assert plain(read_frame(path)) == plain(table.astype({"d": "str"}))


def test_a_database_export_has_numbers(tmp_path):
    exact = {"a": [Decimal("1.10"), None], "b": [Decimal(2**60 + 1), Decimal(1)]}
    pd.DataFrame(exact | {"c": [b"x", b"\xff"]}).to_parquet(path := tmp_path / "a.pq")
    expected = {"a": [1.1, None], "b": [2**60 + 1, 1], "c": ["x", r"\xff"]}
    assert plain(read_frame(path)) == expected
