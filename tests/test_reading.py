import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from rulenet.tables.reading import column_kinds, read_frame, read_table

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CSV = "age,dose,colour,class\n31,1.5,red,2\n,-0.25,NA,4\n58,3,None,2\n"
BODY = CSV.partition("\n")[2]
TABLE = pd.DataFrame(
    {
        "age": pd.array([31, None, 58], dtype="Int64"),
        "dose": [1.5, -0.25, 3],
        "colour": ["red", "NA", "None"],
        "class": [2, 4, 2],
    }
)
KINDS = {"age": "number", "dose": "number", "colour": "text", "class": "number"}
SPACED = " age  dose colour class \n 31 1.5\tred 2\n ? -0.25 NA   4\n 58 3 None 2 \n"
ARFF = """% A comment
@relation test
@attribute 'body mass' integer
@attribute cylinders {8, 4}
@attribute day date "yyyy-MM-dd"
@attribute class real
@data
1.5,8,2024-01-31,18
?,?,?,15
% Another
"""


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def values(column):
    return [None if pd.isna(value) else value for value in column]


SPELLINGS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "spaces": SPACED,
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "padding": CSV.replace(",", " , "),
    "BOM": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "no final newline": CSV.strip(),
    "blank lines": "\n" + CSV.replace("\n", "\n\n  \n"),
    "trailing separators": CSV.replace("\n", ",\n"),
    "title": "Trial results\n" + CSV,
    "padded title": "Trial results,,,\n,,,\n" + CSV,
    "title above spaces": "Trial results\n\n" + SPACED,
    "export details": "Exported,2024-01-31\nBy,Ada\n\n" + CSV,
    "question mark": CSV.replace("\n,", "\n?,"),
    "NA": CSV.replace("\n,", "\nNA,"),
}


@pytest.mark.parametrize("kinds", [None, KINDS])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_of_one_table(write, spelling, kinds):
    assert_frame_equal(read_frame(write(SPELLINGS[spelling]), kinds), TABLE)


@pytest.mark.parametrize("kinds", [None, KINDS])
def test_formats_of_one_table(write, tmp_path, kinds):
    TABLE.to_parquet(tmp_path / "table.parquet")
    TABLE.set_index("age").to_parquet(tmp_path / "indexed.parquet")
    TABLE.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    write(gzip.compress(CSV.encode()), "table.CSV.GZ")
    write(CSV, "table [1].csv")
    for path in tmp_path.iterdir():
        assert_frame_equal(read_frame(path, kinds), TABLE)


def test_decimal_leaves_the_numbers_of_a_workbook_alone(tmp_path):
    pd.DataFrame({"a": [1.234, "2,5"]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert values(read_frame(tmp_path / "a.xlsx", decimal=",")["a"]) == [1.234, 2.5]


def test_parquet_columns_become_numbers_or_text(tmp_path):
    path = tmp_path / "table.parquet"
    columns = {"code": ["1", "2"], "flag": [True, False], "size": [7.0, None]}
    pd.DataFrame(columns).astype({"code": "category"}).to_parquet(path)
    frame = read_frame(path)
    assert values(frame["code"]) == ["1", "2"]
    assert values(frame["flag"]) == ["True", "False"]
    assert values(read_frame(path, {"size": "text"})["size"]) == ["7", None]


def test_arff_follows_its_declarations(write):
    X, y = read_table(write(ARFF, "table.arff"))
    assert values(X["body mass"]) == [1.5, None]
    assert values(X["cylinders"]) == ["8", None]
    assert values(X["day"]) == ["2024-01-31", None]
    assert (values(y), y.dtype) == ([18, 15], "int64")


def test_target_and_ignore(write):
    X, y = read_table(write(CSV))
    assert (list(X), y.name) == (["age", "dose", "colour"], "class")
    X, y = read_table(write(CSV), "age", ignore=["dose"])
    assert (list(X), values(y)) == (["colour", "class"], [31, None, 58])
    assert read_table(write(CSV), ignore="class")[1].name == "colour"


@pytest.mark.parametrize("content", [BODY, "M,?,1\nF,2,3\nF,4,5\n", "a,x\nb,y\na,y\n"])
def test_without_a_header_the_first_row_is_data(write, content):
    frame = read_frame(write(content))
    assert (len(frame), list(frame)[:2]) == (3, ["column_1", "column_2"])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["007", "7"], ["007", "7"]),
        (["red", "?", ""], ["red", None, None]),
        (["NA", ""], [None, None]),
        (["+1", "−2", "1e3", ".5"], [1, -2, 1000, 0.5]),
        (["9007199254740993", "NA"], [9007199254740993, None]),
        (['"1,234.5"', "2"], [1234.5, 2]),
        (['"1.234,5"', "2"], [1234.5, 2]),
        (["inf", "-Infinity"], [float("inf"), -float("inf")]),
        (['"a, ""b""\nc"', "#d"], ['a, "b"\nc', "#d"]),
    ],
)
def test_values(write, cells, expected):
    X, _ = read_table(write("a,b\n" + "".join(f"{cell},1\n" for cell in cells)))
    assert values(X["a"]) == expected


@settings(max_examples=25, deadline=None)
@given(numbers=st.lists(st.floats(allow_nan=False), min_size=1))
def test_floats_are_read_exactly(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "floats.csv"
    pd.DataFrame({"a": numbers}).to_csv(path, index=False)
    assert values(read_frame(path)["a"]) == numbers


def test_a_late_word_among_numbers_is_reported(write):
    path = write("a,b\n" + "1,2\n" * 2000 + "3 kg,4\n")
    with pytest.warns(UserWarning, match="'a' is read as text: '3 kg' in row 2001"):
        assert values(read_frame(path)["a"]) == ["1"] * 2000 + ["3 kg"]
    assert len(read_frame(path, ignore="a")) == 2001


def test_rows_of_empty_cells_are_reported(write):
    with pytest.warns(UserWarning, match="skipped 2 empty row.*line 5"):
        assert_frame_equal(read_frame(write(CSV + ",,,\n,,,\n")), TABLE)


@pytest.mark.parametrize(
    ("content", "option", "value", "expected"),
    [
        ("a,2020\n1,2\n3,4\n", "header", True, [1, 3]),
        ("0,1,2\n3,4,5\n", "header", False, [0, 3]),
        ("a;b\n1,234;1\n", "decimal", ",", [1.234]),
        ("a;b\n1,234;1\n", "decimal", ".", [1234]),
        ("a;b\n1.234;1\n950;2\n", "decimal", ",", [1234, 950]),
        ("Sales, north\na,b,c\n1,2,3\n", "skip_lines", 1, [1]),
        ("a,b\né,1\n".encode("cp1252"), "encoding", "cp1252", ["é"]),
        ("a,b\né,1\n".encode("utf-16-le"), "encoding", "utf-16-le", ["é"]),
        ("a:b\n1:2\n", "separator", ":", [1]),
    ],
)
def test_the_error_names_the_option_that_settles_it(
    write, content, option, value, expected
):
    with pytest.raises(ValueError, match=f"(set|or|check) {option}"):
        read_table(write(content))
    X, _ = read_table(write(content), **{option: value})
    assert values(X.iloc[:, 0]) == expected


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "a,b\n", "header but no rows"),
        ("a.csv", "a,a\n1,2\n", "more than one column is named 'a'"),
        ("a.csv", "a,b,c\n1,2,3\n\n4,5\n", "line 4 has 2 cells, but line 1 has 3"),
        ("a.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3 cells"),
        ("a.csv", "a,b\nc,d,e\nf,g,h\n", "line 2 has 3 cells"),
        ("a.csv", "1\n2,3\n4,5\n", "line 2 has 2 cells"),
        ("a.csv", "a,b\n" + "1,2\n" * 2000 + "3\n", "line 2002 has 1 cells"),
        ("a.csv", 'a,b\n1,"x\n2,y\n', "line 2 has a stray quote"),
        ("a.csv", bytes(range(256)), "not utf-8 text"),
        ("a.csv", bytes(100), "not utf-8 text"),
        ("a.csv.gz", CSV, "Not a gzipped file"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:-9], "ended before"),
        ("a.xlsx", CSV, "not an xlsx workbook"),
        ("a.parquet", CSV, "not a parquet file"),
        (
            "a.arff",
            ARFF + "1,5%,?,1\n",
            "5% not found in nominal declaration, at line 11",
        ),
        ("a.arff", ARFF + "1,8\n", "line 11"),
        ("a.arff", ARFF.partition("1.5")[0], "no rows"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files(write, name, content, cause):
    with pytest.raises(ValueError, match=cause) as error:
        read_table(write(content, name))
    assert name in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"target": "clas"}, "no column 'clas'; the columns are 'age', 'dose'"),
        ({"ignore": ["agee"]}, "no column 'agee'; the columns are 'age', 'dose'"),
        ({"target": "age", "ignore": ["age"]}, "both the target and ignored"),
        ({"decimal": ";"}, "decimal must be"),
        ({"separator": "tab"}, "separator must be"),
        ({"skip_lines": -1}, "skip_lines must be"),
        ({"encoding": "runes"}, "unknown encoding"),
    ],
)
def test_bad_options(write, options, cause):
    with pytest.raises(ValueError, match=cause):
        read_table(write(CSV), **options)


def test_a_path_is_one_local_file(write, tmp_path):
    for path in (
        tmp_path,
        tmp_path / "absent.csv",
        tmp_path / "*.csv",
        write(CSV).as_uri(),
    ):
        with pytest.raises(OSError):
            read_table(path)


def test_values_are_read_as_in_training(write):
    kinds = column_kinds(read_frame(write("code,size,class\nA1,1,x\n7,2,y\n")))
    frame = read_frame(
        write("size,id,code\n007,01,7\n7,2,7.0\n"), kinds, target="class"
    )
    assert frame.to_dict("list") == {
        "size": [7, 7],
        "id": ["01", "2"],
        "code": ["7", "7.0"],
    }


@pytest.mark.parametrize(
    "content", ["colour,dose,age\n5,NA,\n", ",NA,5\n", ",NA,5,2\n", ",NA,5,2,\n"]
)
def test_one_row_with_missing_numbers(write, content):
    frame = read_frame(write(content), KINDS, target="class")
    assert column_kinds(frame).items() <= KINDS.items()
    assert values(frame[["age", "dose", "colour"]].iloc[0]) == [None, None, "5"]
    assert len(frame) == 1


@pytest.mark.parametrize("content", ["x,9,a,b\n", "9,a,b\n", "a,b\n"])
def test_headerless_rows_may_lack_the_target_and_ignored_columns(write, content):
    kinds = {"class": "text", "id": "number", "left": "text", "right": "text"}
    frame = read_frame(write(content), kinds, target="class", ignore=["id"])
    assert frame[["left", "right"]].to_numpy().tolist() == [["a", "b"]]


def test_one_column(write):
    frame = read_frame(write('colour\ndark red\n""\npale blue\n'), {"colour": "text"})
    assert values(frame["colour"]) == ["dark red", None, "pale blue"]


def test_a_name_keeps_the_spaces_that_it_had_in_training(write):
    assert list(read_frame(write("a ,b\n1,2\n"), {"a ": "number"})) == ["a ", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("age,dose,color\n1,2,red\n", "no column 'colour'; the columns are"),
        ("1,2\n", "2 columns and no header that names the 3 inputs"),
        ("age,dose,colour\nold,2,red\n", "'age' must hold numbers, but 'old' in row 1"),
    ],
)
def test_files_unlike_the_training_file(write, content, cause):
    with pytest.raises(ValueError, match=cause):
        read_frame(write(content), KINDS, target="class")
