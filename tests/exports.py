"""Running a rule set's exports in the real programs that they are meant for."""

import sqlite3
import subprocess
from io import BytesIO

import duckdb
import numpy as np
import openpyxl
import pandas as pd


def as_module(rules):
    module = {}
    exec(rules.to_python(), module)
    return module


def as_table(rules, X):
    return X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, columns=rules.inputs)


def in_python(rules, table):
    module, rows = as_module(rules), table.to_dict("records")
    result = pd.DataFrame(
        [np.ravel(np.array(module["predict"](r), object)) for r in rows]
    )
    if "predict_proba" in module:
        chances = pd.DataFrame([module["predict_proba"](row) for row in rows])
        return pd.concat([result, chances], axis=1)
    return result


def in_sqlite(rules, table):
    connection = sqlite3.connect(":memory:")
    table.to_sql("data", connection, index=False)
    result = pd.read_sql(rules.to_sql(), connection)
    connection.close()
    return result


def in_duckdb(rules, table):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("data", table)
        return connection.execute(rules.to_sql()).df()


def in_libreoffice(pairs, folder):
    """Type each row into a workbook of its own, and recalculate them all at once."""
    paths = []
    for number, (rules, table) in enumerate(pairs):
        contents = rules.to_xlsx()
        paths.append([folder / f"{number}-{at}.xlsx" for at in range(len(table))])
        for path, row in zip(paths[-1], table.to_dict("records"), strict=True):
            book = openpyxl.load_workbook(BytesIO(contents))
            lines = list(book["Model"].iter_rows(max_col=2))
            first = [name.value for name, _ in lines].index("Input") + 1
            for name, cell in (line for line in lines[first:] if line[0].value):
                value = row[openpyxl.utils.escape.unescape(name.value)]
                cell.value = None if pd.isna(value) else value
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
            book.save(path)
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--convert-to", "xlsx", "--outdir", folder / "done"]
    subprocess.run([*command, *sum(paths, [])], check=True, capture_output=True)  # noqa: RUF017
    return [
        pd.DataFrame([_answers(folder / "done" / p.name) for p in ps]) for ps in paths
    ]


def _answers(path):
    lines = list(openpyxl.load_workbook(path, data_only=True)["Model"].values)
    return [line[1] for line in lines[1 : [line[0] for line in lines].index(None)]]


def assert_same(result, answers, probabilities=None):
    """Compare an export's columns with a model's answers."""
    answers = np.asarray(answers).reshape(len(result), -1)
    found = result.iloc[:, : answers.shape[1]].to_numpy()
    if answers.dtype.kind == "f":
        np.testing.assert_allclose(found.astype(float), answers, rtol=1e-12, atol=1e-12)
    else:
        assert found.tolist() == answers.tolist()
    if probabilities is not None:
        found = result.iloc[:, 1:].to_numpy(float)
        np.testing.assert_allclose(found, probabilities, atol=1e-9)


def assert_exports(rules, X, answers, probabilities=None, targets=None):
    """Check that the rule set, its Python and its SQL all give a model's answers."""
    own = pd.DataFrame(np.reshape(rules.predict(X), (len(X), -1)))
    assert_same(own, answers)
    for run in targets or (in_python, in_sqlite, in_duckdb):
        assert_same(run(rules, as_table(rules, X)), answers, probabilities)
