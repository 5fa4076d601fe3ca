"""A study's results as tidy tables."""

from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from rulenet.experiments.studies.design import Arm, Study, spelled
from rulenet.experiments.studies.dispatch import Run
from rulenet.experiments.studies.runs import Record
from rulenet.experiments.studies.significance import (
    LEVEL,
    Floats,
    holm,
    margin,
    rank_test,
)

BUDGETS = {"trial": "trials", "step": "environment_steps"}  # The column for each unit.


class StudyTables:
    """What the runs of a study came to. `Results` adds its picture and its words."""

    def __init__(
        self, study: Study, records: Mapping[Run, Record], errors: Mapping[Run, str]
    ) -> None:
        self.study, self._errors = study, dict(sorted(errors.items()))
        self._records = dict(sorted(records.items()))
        self._by_arm: list[list[Record]] = [[] for _ in study.arms]
        for run, record in self._records.items():
            self._by_arm[run.arm].append(record)

    @cached_property
    def runs(self) -> pd.DataFrame:
        rows = []
        for run, (figures, curve) in self._records.items():
            arm = self.study.arms[run.arm]
            last = {name: values[-1] for name, values in curve.items()}
            facts = {BUDGETS[arm.unit]: last.pop(arm.unit), "measure": arm.task.measure}
            rows.append(self._key(run) | facts | figures | last)
        return self._table(rows, "seed", "trials", "measure", "score", "rules")

    @cached_property
    def curves(self) -> pd.DataFrame:
        keys = self.runs[["task", "learner", "settings", "seed"]]
        if keys.empty:
            return keys.assign(trial=0, performance=0.0, rules=0)
        curves = [pd.DataFrame(record.curve) for record in self._records.values()]
        keys = keys.loc[keys.index.repeat(list(map(len, curves)))]
        points = pd.concat(curves, ignore_index=True)
        return pd.concat([keys.reset_index(drop=True), points], axis=1)

    @cached_property
    def failures(self) -> pd.DataFrame:
        rows = [self._key(run) | {"error": e} for run, e in self._errors.items()]
        return self._table(rows, "seed", "error")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        arms, tests = self.study.arms, self._tests
        names = {
            "task": [arms[number].task_name for number in tests["first"]],
            "first": [arms[number].name for number in tests["first"]],
            "second": [arms[number].name for number in tests["second"]],
        }
        table = tests.assign(**names)[[*names, "first_wins", "p", "p_adjusted"]]
        winner = table["first"].where(table["first_wins"] > 0.5, table["second"])
        return table.assign(better=winner.where(table["p_adjusted"] <= LEVEL))

    @cached_property
    def summary(self) -> pd.DataFrame:
        rows, columns = [], self._tests.to_dict("list").values()
        tests = {(a, b): test for a, b, *test in zip(*columns, strict=True)}
        for ranking in self.rankings().values():
            for number in ranking:
                row = self._sum_up(number)
                if number == ranking[0]:
                    row["verdict"] = "best mean"
                elif row["runs"]:
                    wins, _, row["p_adjusted"] = tests[ranking[0], number]
                    side = "worse" if wins > 0.5 else "better by rank"
                    row["verdict"] = side if row["p_adjusted"] <= LEVEL else "not shown"
                rows.append(row if row["runs"] else row | {"verdict": "failed"})
        figures = "mean", "low", "high", "std", "median", "rules", "p_adjusted"
        return self._table(rows, "trials", "runs", "measure", *figures, "verdict")

    def rankings(self) -> dict[str, list[int]]:
        """List the numbers of each task's arms, the best mean first."""
        rankings: dict[str, list[int]] = {}
        for number, arm in enumerate(self.study.arms):
            rankings.setdefault(arm.task_name, []).append(number)
        means = [m.mean() if len(m) else -np.inf for m in self._merits]
        return {
            task: sorted(numbers, key=lambda number: -np.float32(means[number]))
            for task, numbers in rankings.items()
        }

    def records(self, arm: int) -> list[Record]:
        """Give the finished runs of an arm, in the order of their seeds."""
        return self._by_arm[arm]

    def mean_curve(self, arm: int) -> pd.DataFrame:
        """Average an arm's `history_` over the seeds, by trial or by step."""
        curves = (pd.DataFrame(record.curve) for record in self.records(arm))
        return pd.concat(curves).groupby(self.study.arms[arm].unit).mean()

    @cached_property
    def _merits(self) -> list[Floats]:
        """Each arm's scores, signed so that higher is better."""
        return [
            self._scores(number) * (-1 if arm.task.lower_is_better else 1)
            for number, arm in enumerate(self.study.arms)
        ]

    @cached_property
    def _tests(self) -> pd.DataFrame:
        merits = self._merits
        rows = [
            (first, second, *rank_test(merits[first], merits[second]))
            for ranking in self.rankings().values()
            for first, second in combinations(ranking, 2)
            if len(merits[second])
        ]
        tests = pd.DataFrame(rows, columns=["first", "second", "first_wins", "p"])
        return tests.assign(p_adjusted=holm(tests["p"].to_numpy(float)))

    def _scores(self, arm: int) -> Floats:
        return np.array([record.figures["score"] for record in self.records(arm)])

    def _sum_up(self, number: int) -> dict[str, Any]:
        arm, scores = self.study.arms[number], pd.Series(self._scores(number))
        rules = pd.Series(
            [record.curve["rules"][-1] for record in self.records(number)]
        )
        mean, reach = scores.mean(), margin(scores.std(), max(1, len(scores)))
        return _names(arm) | {
            BUDGETS[arm.unit]: arm.trials,
            "runs": len(scores),
            "measure": arm.task.measure,
            "mean": mean,
            "low": mean - reach,
            "high": mean + reach,
            "std": scores.std(),
            "median": scores.median(),
            "rules": rules.mean(),
        }

    def _key(self, run: Run) -> dict[str, Any]:
        return _names(self.study.arms[run.arm]) | {"seed": run.seed}

    def _table(self, rows: list[dict[str, Any]], *columns: str) -> pd.DataFrame:
        """Make a table that begins with the names and `columns`, even with no rows."""
        varied = [name for arm in self.study.arms for name in arm.settings]
        table = pd.DataFrame(rows)
        names = dict.fromkeys(
            ["task", "learner", "settings", *varied, *columns, *table]
        )
        return table.reindex(columns=list(names))


def _names(arm: Arm) -> dict[str, Any]:
    names = {"task": arm.task_name, "learner": arm.learner_name}
    plain = {
        name: value if isinstance(value, str | int | float | None) else spelled(value)
        for name, value in arm.settings.items()
    }
    return names | {"settings": arm.settings_text, **plain}
