"""Time the exports of a large population, and check that they agree with it."""

import argparse
import sqlite3
import time
from collections.abc import Callable
from typing import Any

import duckdb
import numpy as np
import pandas as pd

from rulenet.ruleset.base import Rule
from rulenet.ruleset.conditions import Among
from rulenet.ruleset.decisions import Choice
from rulenet.ruleset.ruleset import RuleSet
from rulenet.ruleset.variables import Variable

BITS, TESTS, ACTIONS, ROWS = 37, 7, 8, 200


def voting_rules(count: int, rng: np.random.Generator) -> RuleSet:
    def rule() -> Rule:
        columns = rng.choice(BITS, TESTS, replace=False).tolist()
        tests = tuple(Among(column, (int(rng.integers(2)),)) for column in columns)
        outputs = {int(rng.integers(ACTIONS)): 1000 * rng.random()}
        return Rule(tests, outputs, vote=rng.random())

    variables = tuple(Variable(f"x{bit}") for bit in range(BITS))
    rules = tuple(rule() for _ in range(count))
    return RuleSet(variables, rules, Choice(tuple(range(ACTIONS))), "mean")


def timed(label: str, work: Callable[[], Any]) -> Any:
    start = time.process_time()
    result = work()
    print(f"{label:12}{time.process_time() - start:8.2f} CPU seconds")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rules", type=int, default=12_000)
    parser.add_argument("--tiny", action="store_true")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    rules = voting_rules(100 if options.tiny else options.rules, rng)
    data = pd.DataFrame(rng.integers(2, size=(ROWS, BITS)), columns=rules.inputs)
    answers = [(a,) for a in timed("predict", lambda: rules.predict(data)).tolist()]
    timed("to_python", rules.to_python)
    timed("to_xlsx", rules.to_xlsx)
    query = timed("to_sql", rules.to_sql)
    sqlite, duck = sqlite3.connect(":memory:"), duckdb.connect(config={"threads": 1})
    data.to_sql("data", sqlite)
    duck.register("data", data)
    assert timed("SQLite", lambda: sqlite.execute(query).fetchall()) == answers
    assert timed("DuckDB", lambda: duck.execute(query).fetchall()) == answers


if __name__ == "__main__":
    main()
