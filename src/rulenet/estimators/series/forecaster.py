"""A forecast that a person can read: a weighted sum of past values, mended by rules."""

from dataclasses import asdict, dataclass, field
from textwrap import fill
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd

from rulenet.checks import Parameters, Seed, Within, checked
from rulenet.estimators.net.measured import MeasuredRules
from rulenet.estimators.series.clock import ROWS, Clock
from rulenet.estimators.series.model import MAX_AHEAD, Learned
from rulenet.estimators.series.past import (
    MEANINGS,
    Floats,
    Timeline,
    features,
    read_series,
)
from rulenet.ruleset.decisions import Amounts
from rulenet.ruleset.escaping import literal
from rulenet.storage import file
from rulenet.tables.source import Source

MAX_LAGS = 1000
SPARE_VALUES = 5  # Beyond two a lag.
MOST_ROWS, MOST_CELLS = 2**15, 2**23  # Of the sample that is learned from.


@dataclass(kw_only=True, eq=False, repr=False)
class RuleNetForecaster(Parameters):
    """Predict a series from its own past.

    A series is a list, an array or a pandas Series. Its times are `times` or else the
    Series' index of dates. Without either, the values are taken in the order given.

    Args:
        lags: How many past values the model sees.
        max_rules: The most rules. Only those that clearly pay are kept.
        random_state: The seed.
    """

    lags: Annotated[int, Within(1, MAX_LAGS)] = 12
    max_rules: Annotated[int, Within(1, 500)] = 30
    random_state: Seed | None = None
    _learned: Learned | None = field(default=None, init=False)
    _source: Source | None = field(default=None, init=False)

    def fit(self, y: Any, times: Any = None, *, progress: Any = None) -> Self:
        """Learn afresh. After Ctrl-C the model holds its linear part alone."""
        name = _name(y, "value")
        values, times = read_series(name, y, times)
        self._require(len(values))
        clock = None if times is None else Clock.of(times)
        columns = [name] if times is None else [_name(times, "time"), name]
        line = Timeline.of_times(values, times, clock)
        return self.fit_timeline(line, clock, Source(name, columns), progress)

    def fit_timeline(
        self, line: Timeline, clock: Clock | None, source: Source, progress: Any = None
    ) -> Self:
        """Do as `fit`, for a series that has been put on its steps."""
        from rulenet.estimators.series.training import Problem, train

        lags, generator = self.lags, np.random.default_rng(self.random_state)
        self._require(len(steps := line.examples(lags)) + min(lags, len(line.known)))
        calendar = (clock or ROWS).calendar(line.ticks)
        if len(steps) > (most := min(MOST_ROWS, MOST_CELLS // lags)):
            steps = np.sort(generator.choice(steps, most, replace=False))
        # A season that has not come round twice cannot be told from a trend.
        seasons = {
            n: p[steps] for n, p in calendar.items() if (np.diff(p) < 0).sum() > 1
        }
        lagged = line.lagged(steps, lags)
        rows = features(lagged, seasons)
        last = slice(line.known[-1] + 1 - lags, line.known[-1] + 1)
        tail = Timeline(
            line.filled[last].copy(), line.ticks[last].copy(), np.arange(lags)
        )

        def keep(slopes: Floats, rules: MeasuredRules) -> None:
            self._learned, self._source = Learned(slopes, rules, clock, tail), source

        problem = Problem(source.target, line.values[steps], lagged, rows, len(seasons))
        train(problem, self.max_rules, generator, keep, progress or (lambda *_: None))
        return self

    def predict(self, y: Any, times: Any = None) -> Floats:
        """Predict each value from those before it. It is NaN where they are too few.

        After the last known value, predictions build on predictions.
        """
        learned, line = self.learned_, self.timeline(y, times)
        lags, predicted = len(learned.slopes), np.full(len(line.values), np.nan)
        start, end = line.known[0] + lags, line.known[-1] + 1
        predicted[start:end] = learned.at(line, np.arange(start, end))
        predicted[end:] = learned.onwards(line.filled[:end], line.ticks[end:])
        return predicted[line.places]

    def forecast(self, steps: int = 1, y: Any = None, times: Any = None) -> pd.Series:
        """Predict the steps after the last value of `y`, or else of training.

        The index holds their times or, where those follow no pattern, counts from 1.
        """
        steps = checked("steps", steps, Annotated[int, Within(1, MAX_AHEAD)])
        learned = self.learned_
        line = learned.tail if y is None else self.timeline(y, times)
        clock, end = learned.clock or ROWS, line.known[-1] + 1
        ticks = clock.following(line.ticks[end - 1], steps)
        if clock.step or clock.week:
            index = clock.times(ticks).rename(self.time_)
        else:
            index = pd.RangeIndex(1, steps + 1, name="step")
        values = learned.onwards(line.filled[:end], ticks)
        return pd.Series(values, index, name=learned.rules.target)

    def timeline(self, y: Any, times: Any = None) -> Timeline:
        """Put a series on its steps, after training's last if it goes on from them."""
        learned = self.learned_
        clock, tail, lags = learned.clock, learned.tail, len(learned.slopes)
        values, times = read_series(learned.rules.target, y, times)
        if clock and times is None:
            raise ValueError("the model was fitted with times, so it needs them")
        line = Timeline.of_times(values, times, clock)
        if clock and clock.step:
            gap = (line.ticks[0] - tail.ticks[-1]) / clock.step
            if gap % 1 == 0 and 0 < gap <= (lags if len(line.known) else MAX_AHEAD):
                line = line.after(tail, clock)
        if not len(line.known) or np.ptp(line.known) + 1 < lags:
            raise ValueError(
                f"a prediction needs {lags:,} earlier values of "
                f"{learned.rules.target!r}, and there are {len(line.known):,}"
            )
        return line

    @property
    def learned_(self) -> Learned:
        if self._learned is None:
            raise AttributeError("this RuleNetForecaster has not been fitted: call fit")
        return self._learned

    @property
    def rule_set_(self) -> Any:
        return self.learned_.rules.old_face()

    @property
    def source_(self) -> Source:
        """How the command line reads a file for this model."""
        assert self.learned_ and self._source
        return self._source

    @property
    def time_(self) -> str | None:
        """The name of the column of times."""
        source = self.source_
        unused = {source.target, *source.ignore}
        return next((name for name in source.columns if name not in unused), None)

    def rules(self) -> pd.DataFrame:
        """List the bias, as rule 0, and then the rules."""
        return self.learned_.rules.rules()

    def linear_part(self) -> pd.Series:
        """Give each lag's weight."""
        slopes = self.learned_.slopes
        return pd.Series(slopes, [f"lag_{lag + 1}" for lag in range(len(slopes))])

    def introduction(self) -> str:
        """Say what the names in the rules mean, and what the rules add to."""
        rules, linear = self.learned_.rules.rule_set, self.linear_part()
        terms = [
            f"{'-' if slope < 0 else '+'}\0{literal(abs(slope))}\0*\0{name}"
            for name, slope in linear[linear != 0].items()
        ]
        formula = " ".join(terms).removeprefix("+\0") or "0"
        tested = {rules.variables[t.column].name for r in rules.rules for t in r.tests}
        lines = [
            f"lag_k is {literal(rules.target)} k steps ago, and a step is "
            f"{self.learned_.clock or ROWS}. The rules add to:",
            fill(formula, 88, initial_indent="    ", subsequent_indent="    "),
            *(
                f"{name} is {words}."
                for name, words in MEANINGS.items()
                if name in tested
            ),
        ]
        return "\n".join(lines).replace("\0", " ")

    def describe(self, top: int | None = None) -> str:
        """Give the whole model in words, or only its first `top` rules."""
        return f"{self.introduction()}\n\n{self.learned_.rules.describe(top)}"

    def save(self, path: file.PathLike) -> None:
        """Write the fitted model for `rulenet.load`."""
        file.write(path, self.to_contents())

    def to_contents(self) -> file.Contents:
        learned = self.learned_
        rules, tail = learned.rules.to_contents(), learned.tail
        header = {
            "model": "RuleNetForecaster",
            "parameters": self.get_params(),
            "rules": rules.header,
            "clock": learned.clock and asdict(learned.clock),
            "source": asdict(self.source_),
        }
        arrays = {"slopes": learned.slopes, "tail": tail.values, "ticks": tail.ticks}
        return file.Contents(header, rules.arrays | arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        header, arrays = contents
        model, lags = cls(**header["parameters"]), len(arrays["slopes"])
        for name in "slopes", "tail", "ticks":
            array = arrays[name]
            is_shaped = array.shape == (lags,) and array.dtype == np.float64
            if not (is_shaped and 0 < lags <= MAX_LAGS and np.isfinite(array).all()):
                raise ValueError(f"{name} should hold a number for each lag")
        rules = MeasuredRules.from_contents(file.Contents(header["rules"], arrays))
        clock = Clock(**header["clock"]) if header["clock"] else None
        tail = Timeline(arrays["tail"], arrays["ticks"], np.arange(lags))
        model._learned = Learned(arrays["slopes"], rules, clock, tail)
        model._source = Source(**header["source"])
        if not isinstance(rules.rule_set.decision, Amounts) or bool(clock) != bool(
            model.time_
        ):
            raise ValueError("its parts do not belong together")
        model.forecast()  # Its rules can test only what the lags give.
        return model

    def __str__(self) -> str:
        return self.describe() if self._learned else repr(self)

    def _require(self, count: int) -> None:
        if count < (needed := 2 * self.lags + SPARE_VALUES):
            raise ValueError(
                f"{self.lags:,} lags need {needed:,} values, and there are {count:,}"
            )


def _name(column: Any, default: str) -> str:
    return column.name if isinstance(getattr(column, "name", None), str) else default
