"""Exports give the model's answer on every row, in the programs that they are for."""

import shutil
import sqlite3
from dataclasses import replace

import duckdb
import numpy as np
import pandas as pd
import pytest
from exports import (
    as_module,
    assert_exports,
    assert_same,
    in_duckdb,
    in_libreoffice,
    in_python,
    in_sqlite,
)
from made_rules import SHAPES, made_rows, made_rules

from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Among, Bound
from rulenet.ruleset.decisions import Amounts, Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Linear, Variable


def expected(rules, table):
    has_classes = isinstance(rules.decision, Choice) and rules.decision.probability
    return rules.predict(table), rules.predict_proba(table) if has_classes else None


def one_test(variable, test):
    return RuleSet((variable,), (Rule((test,), {0: 1.0}),), Amounts())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("shape", SHAPES)
def test_python_and_sql_agree_on_blanks_new_values_edges_and_ties(shape, seed):
    rules, table = made_rules(shape, seed), made_rows(seed)
    assert_exports(rules, table, *expected(rules, table))


@pytest.mark.parametrize(
    ("shape", "count"), [("votes", 3000), ("bids", 600), ("a list", 600)]
)
def test_thousands_of_rules_stay_within_the_limits_of_engines(shape, count):
    rules, table = made_rules(shape, 0, count), made_rows(0, 20)
    assert_exports(rules, table, *expected(rules, table))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_model_with_no_rules_has_its_fallback(shape):
    rules, table = made_rules(shape, 0, count=0), made_rows(0, 2)
    assert_exports(rules, table, *expected(rules, table))
    assert (
        rules.reasons(table) == [[], []] and rules.to_xlsx() and "0 rules" in str(rules)
    )


def test_so_do_many_tests_terms_and_classes():
    rng, width, classes = np.random.default_rng(0), 1050, 40
    rules = (
        Rule(tuple(Bound(column, True, 0.001) for column in range(width)), {5: 0.5}),
        Rule((), {1: Linear(0.0, tuple((column, 0.0017) for column in range(width)))}),
        *(Rule((Bound(k, True, 0.99),), {k: 1.0}) for k in range(classes)),
    )
    variables = tuple(Variable(f"x{column}") for column in range(width))
    rules = RuleSet(variables, rules, Choice(tuple(range(classes)), "softmax"))
    table = pd.DataFrame(rng.random((20, width)), columns=rules.inputs)
    assert_exports(rules, table, *expected(rules, table))


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
def test_a_workbook_recalculates_to_the_same_answers(tmp_path):
    pairs = [(made_rules(shape, 0), made_rows(n, 2)) for n, shape in enumerate(SHAPES)]
    pairs += [
        (made_rules(shape, 1, 120), made_rows(0, 1)) for shape in ("bids", "votes")
    ]
    for (
        _,
        table,
    ) in pairs:  # A spreadsheet takes 0.7 - 0.3 for 0.4, so avoid such edges.
        table.iloc[:, :3] = (table.iloc[:, :3].astype(float) * 4).round() / 4
    for pair, result in zip(pairs, in_libreoffice(pairs, tmp_path), strict=True):
        assert_same(result, *expected(*pair))


@pytest.mark.parametrize("shape", ["votes", "bids", "a list"])
def test_exported_python_honours_a_mask(shape):
    rules, table = made_rules(shape, 0), made_rows(0)
    masks = np.random.default_rng(0).permuted(np.tri(3)[np.arange(150) % 3], axis=1)
    answers, predict = rules.predict(table, masks), as_module(rules)["predict"]
    assert (
        list(map(predict, table.to_dict("records"), masks, strict=True))
        == answers.tolist()
    )
    places = list(map(rules.decision.labels.index, answers))
    assert masks[np.arange(150), places].all()


def test_sqlite_reads_each_threshold_as_the_very_same_float():
    edges = np.random.default_rng(0).random(10_000).round(9)
    edges = [e for e in edges.tolist() if float(np.longdouble(str(e))) != e] or [0.1]
    tests = (Rule((Among(0, (edge,)),), {0: 1.0}) for edge in edges)
    rules = RuleSet((Variable("x"),), tuple(tests), Amounts())
    assert_exports(rules, np.c_[edges], np.ones(len(edges)))


def test_long_whole_numbers_stay_apart_or_are_refused():
    rules = one_test(Variable("id", is_long=True), Bound(0, True, 2**60 + 1))
    table = pd.DataFrame({"id": pd.array([2**60 + 1, 2**60 + 2, None], "Int64")})
    assert_exports(rules, table, [0.0, 1.0, 0.0])
    with pytest.raises(ValueError, match="would round the numbers of 'id'"):
        rules.to_xlsx()


@pytest.mark.parametrize("run", [in_python, in_sqlite, in_duckdb])
def test_a_table_of_text_is_read_as_its_numbers_and_booleans(run):
    numbers = one_test(Variable("x"), Bound(0, False, 5))
    assert_same(run(numbers, pd.DataFrame({"x": ["4", "10", ""]})), [1.0, 0.0, 0.0])
    flags = one_test(Variable("x", (True,)), Among(0, (0,)))
    assert_same(
        run(flags, pd.DataFrame({"x": ["true", "TRUE", "no"]})), [1.0, 1.0, 0.0]
    )


@pytest.mark.parametrize("run", [in_python, in_sqlite, in_duckdb])
def test_a_formula_without_its_input_gives_no_answer(run):
    rule = Rule((), {0: Linear(1.0, ((0, 2.0),)), 1: 0.0})
    rules = RuleSet((Variable("x"),), (rule,), Choice(("a", "b")), "first")
    table = pd.DataFrame({"x": [None, -3.0]})
    assert run(rules, table).iloc[:, 0].fillna("none").tolist() == ["none", "b"]
    with pytest.raises(ValueError, match="needs 'x', which is missing"):
        rules.predict(table)


@pytest.mark.parametrize("connect", [sqlite3.connect, duckdb.connect])
def test_a_query_takes_any_table_and_keeps_columns(connect):
    rules, connection = one_test(Variable("x"), Bound(0, True, 5)), connect(":memory:")
    connection.execute('CREATE TABLE "my ""t""; --" (id TEXT, x INTEGER)')
    connection.execute("""INSERT INTO "my ""t""; --" VALUES ('a', 9), ('b', 1)""")
    query = rules.to_sql(("main", 'my "t"; --'), keep=["id", "x"])
    assert connection.execute(query).fetchall() == [("a", 9, 1), ("b", 1, 0)]
    with pytest.raises((sqlite3.Error, duckdb.Error), match="absent"):
        connection.execute(query.replace('given."x"', 'given."absent"'))
    connection.close()


def test_words_that_a_database_loads_as_booleans_keep_their_meaning(tmp_path):
    (path := tmp_path / "rows.csv").write_text("x\nyes\nno\n", "utf-8")
    rules = one_test(Variable("x", ("yes",)), Among(0, (0,)))
    assert duckdb.sql(rules.to_sql(str(path))).fetchall() == [(1,), (0,)]


def test_what_sql_cannot_say_is_refused_by_name():
    rules = one_test(Variable("x", ("a\0",)), Among(0, (0,)))
    with pytest.raises(ValueError, match=r"no way to write 'a\\x00'"):
        rules.to_sql()
    both = Rule((Bound(0, True, 1), Bound(1, True, 1)), {0: 1.0})
    rules = replace(rules, variables=(Variable("x"), Variable("X")), rules=(both,))
    with pytest.raises(ValueError, match="cannot tell the column 'X' from 'x'"):
        rules.to_sql()
    with pytest.raises(ValueError, match="cannot keep 'prediction'"):
        made_rules("votes", 0).to_sql(keep="Prediction")


def test_exported_python_needs_only_the_standard_library(run_python, tmp_path):
    rules, row = made_rules("two classes", 0), dict.fromkeys(made_rows(0))
    (tmp_path / "model.py").write_text(rules.to_python(), "utf-8")
    code = f"""import sys; sys.path = [p for p in sys.path if "python3" in p.lower()]
sys.path = [{str(tmp_path)!r}, *(p for p in sys.path if "site-packages" not in p)]
import model; print(model.predict({row}))"""
    assert run_python(code).strip() == rules.predict(row)
