"""The population as people read and write it: one row a distinct rule."""

from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from rulenet.checks import unknown
from rulenet.learners.state import State
from rulenet.rules.base import Genomes, Representation
from rulenet.storage.file import Arrays
from rulenet.tasks.base import Indices

if TYPE_CHECKING:
    import pandas as pd

MAX_STATISTIC = 1e100


class Rulebook(NamedTuple):
    genomes: Genomes
    numerosity: Indices
    statistics: Arrays  # The mean over each rule's copies.
    rows: Indices  # For each slot, the row of its rule.

    @classmethod
    def of(cls, state: State, statistics: list[str]) -> Self:
        """Merge equal rules, and put first those whose copies predict most reward."""
        arrays, slots = state.arrays, state.slots
        genomes, copies = arrays["genomes"][slots], arrays["numerosity"][slots]
        whole = genomes.view(f"V{8 * genomes.shape[1]}").ravel()
        _, first, kind = np.unique(whole, return_index=True, return_inverse=True)
        numerosity = np.bincount(kind, copies).astype(np.int64)
        means = {}
        for (
            name
        ) in statistics:  # Taken about one copy, so that equal values stay exact.
            values = arrays[name][slots]
            offsets = np.bincount(kind, (values - values[first][kind]) * copies)
            means[name] = values[first] + offsets / numerosity
        order = np.lexsort((-numerosity, -numerosity * np.abs(means["prediction"])))
        rows = np.zeros(len(arrays["numerosity"]), np.int64)
        rows[slots] = np.argsort(order)[kind]
        ordered = {name: values[order] for name, values in means.items()}
        return cls(genomes[first[order]], numerosity[order], ordered, rows)

    @classmethod
    def parse(
        cls,
        table: "pd.DataFrame",
        representation: Representation,
        defaults: dict[str, float],
    ) -> Self:
        """Read a user's table. A statistic that it lacks takes its default."""
        known = ["condition", "action", "numerosity", *defaults]
        for name in table.columns:
            if name not in (*known, *representation.derived_columns):
                raise unknown("column of rules", str(name), known)
        genomes = np.zeros((len(table), representation.words), np.int64)
        for row, (condition, action) in enumerate(table[known[:2]].to_numpy()):
            try:
                genomes[row] = representation.parse(condition, action)
            except ValueError as error:
                raise ValueError(f"rule {row + 1}: {error}") from None
        numerosity = _numbers(table, "numerosity", 1, low=1)
        if (numerosity % 1).any():
            raise ValueError("each rule's numerosity must be a whole number")
        statistics = {
            name: _numbers(
                table, name, default, -MAX_STATISTIC * (name == "prediction")
            )
            for name, default in defaults.items()
        }
        numerosity = np.minimum(numerosity, 2**32).astype(np.int64)
        return cls(genomes, numerosity, statistics, np.arange(len(table)))

    def write(self, state: State) -> None:
        """Replace the population, giving each copy a slot."""
        if (total := self.numerosity.sum()) > state.limit:
            raise ValueError(
                f"{total:,} rules, copies counted, do not fit a population_size of "
                f"{state.limit:,}"
            )
        arrays, rows = state.arrays, np.repeat(self.rows, self.numerosity)
        arrays["numerosity"][:] = np.arange(len(arrays["numerosity"])) < total
        arrays["timestamp"][:] = arrays["clock"]
        for name, values in {"genomes": self.genomes, **self.statistics}.items():
            arrays[name][:total] = values[rows]

    def table(
        self, representation: Representation, state: State, text: bool
    ) -> "pd.DataFrame":
        import pandas as pd

        columns = representation.columns(self.genomes)
        columns |= {"numerosity": self.numerosity, **self.statistics}
        if text:
            columns["text"] = representation.summarize(self.genomes, state.examples)
        return pd.DataFrame(columns)

    def text(self, representation: Representation, state: State, top: int) -> str:
        """Describe the first rules."""
        accounts = representation.describe(self.genomes[:top], state.examples)
        lines = []
        for row, account in enumerate(accounts):
            copies = self.numerosity[row]
            lines.append(
                f"Rule {row + 1}: {copies} {'copy' if copies == 1 else 'copies'}, "
                f"prediction {self.statistics['prediction'][row]:.4g}, "
                f"error {self.statistics['error'][row]:.1f}"
            )
            lines += [f"    {line}" for line in account.splitlines()]
        if (more := len(self.genomes) - len(accounts)) > 0:
            lines.append(f"... and {more:,} more")
        return "\n".join(lines)


def _numbers(table: "pd.DataFrame", name: str, default: float, low: float) -> Any:
    import pandas as pd

    given = table.get(name, pd.Series(default, table.index))
    numbers = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = ~((low <= numbers) & (numbers <= MAX_STATISTIC))
    if wrong.any():
        row = int(wrong.argmax())
        raise ValueError(f"rule {row + 1}: {name} cannot be {given.tolist()[row]!r}")
    return numbers
