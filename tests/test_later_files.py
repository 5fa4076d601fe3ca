"""A model meets files that are written otherwise than its training table."""

from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn

TITLE = "a,b,c,d\ne,f,g,h\n"


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "rulenet.workflows.fitting.MANY_ROWS", 0
    )  # One fold is quicker.
    table = pd.DataFrame({"city": ["Köln", "Oslo", "Rom"] * 20})
    table["paid"] = [True, False] * 30
    table["size"] = np.arange(60) % 7
    table["y"] = np.where((table["city"] == "Köln") & table["paid"], "yes", "no")
    table.to_csv("plain.csv", index=False)
    return table


def assert_all_right(run, file):
    facts, notes = run(f"evaluate model {file} --json")
    assert (facts["tested_rows"], facts["accuracy"], notes) == (60, 1, [])


def test_true_and_false_may_be_spelled_in_any_usual_way(run, table):
    run("fit plain.csv --seed 0 --save model")
    for true, false in ("TRUE", "FALSE"), ("true", "false"), (1, 0), ("yes", "no"):
        paid = np.where(table["paid"], true, false)
        table.assign(paid=paid).to_csv("new.csv", index=False)
        if true != "yes":
            assert_all_right(run, "new.csv")
    assert "'paid' has only values that" in run("predict model new.csv")[1][0]


@pytest.mark.parametrize("city", [" Köln", "Ko\u0308ln", "Köln\xa0Süd", "?", " ?"])
def test_a_model_from_python_knows_its_own_table_in_a_file(run, table, city):
    table = table.replace({"Köln": city, "yes": " yes"})
    X = table.drop(columns="y")
    rn.RuleNetClassifier(random_state=0).fit(X, table["y"]).save("model")
    table.to_csv("new.csv", index=False)
    assert_all_right(run, "new.csv")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_remembered_options_garble_no_word_and_skip_no_row(run, table):
    Path("old.csv").write_text(TITLE + table.to_csv(index=False), "cp1252")
    run("fit old.csv --encoding cp1252 --skip-lines 2 --seed 0 --save model")
    table.to_csv("wide.txt", index=False, encoding="utf-16", sep="\t")
    table.to_csv("packed.csv.gz", index=False)
    table.to_excel("book.xlsx", index=False)
    for file in "old.csv", "plain.csv", "wide.txt", "packed.csv.gz", "book.xlsx":
        assert_all_right(run, file)
    table.to_csv("bare.csv", index=False, header=False)
    assert "skipped 2 line(s), as in training" in run("predict model bare.csv")[1][0]


def test_a_remembered_separator_that_does_not_fit_is_named(run, table):
    table.to_csv("old.csv", sep=";", index=False)
    run("fit old.csv --separator ; --save model")
    assert "check --separator" in run("predict model plain.csv", 2)[1][0]


def test_another_spelling_of_a_word_is_named(run, table):
    run("fit plain.csv --save model")
    table.replace({"Köln": "KÖLN"}).to_csv("new.csv", index=False)
    (note,) = run("predict model new.csv")[1]
    assert "'KÖLN', which is not training's 'Köln'" in note


def test_percents_never_meet_bare_numbers(run, table):
    table.assign(size=table["size"].astype(str) + "%").to_csv("signs.csv", index=False)
    for file, other in ("signs.csv", "plain.csv"), ("plain.csv", "signs.csv"):
        run(f"fit {file} --seed 0 --save model")
        assert_all_right(run, file)
        assert "'size' has %" in run(f"predict model {other}", 2)[1][0]


def test_output_is_utf_8_in_any_locale(run, table, monkeypatch):
    run("fit plain.csv --save model")
    monkeypatch.setattr("sys.stdout", out := TextIOWrapper(BytesIO(), "ascii"))
    run("predict model plain.csv --keep city")
    assert "Köln".encode() in out.buffer.getvalue()
