"""The population as people read and write it: one row a distinct rule."""

from typing import Any, NamedTuple, Self

import numpy as np
lazy import pandas as pd

from rulenet.checks import unknown
from rulenet.conditions.base import Genomes, Representation
from rulenet.learner.state import State, Statistic
from rulenet.ruleset.variables import Linear
from rulenet.ruleset.wording import say_linear
from rulenet.schema.features import Bit
from rulenet.schema.schema import Schema
from rulenet.storage.file import Arrays
from rulenet.tasks.base import Indices

HEADLINE = ("prediction", "strength", "error", "quality")  # For `text`, if there.
LISTED_WEIGHTS = 3


class Rulebook(NamedTuple):
    genomes: Genomes
    numerosity: Indices
    statistics: Arrays  # In the learner's units.
    rows: Indices  # For each slot, or each row as given, the row of its rule here.

    @classmethod
    def merged(
        cls, genomes: Genomes, copies: Indices, statistics: Arrays, state: State
    ) -> Self:
        """Merge equal rules, and put first those whose copies predict most reward."""
        whole = genomes.view(f"V{8 * genomes.shape[1]}").ravel()
        _, first, kind = np.unique(whole, return_index=True, return_inverse=True)
        numerosity = np.bincount(kind, copies).astype(np.int64)
        shares, means = copies / numerosity[kind], {}
        for name, values in statistics.items():
            means[name] = values[first]  # Taken about one copy, so equal values stay.
            np.add.at(means[name], kind, ((values - means[name][kind]).T * shares).T)
            if state.statistics[name].is_total:
                means[name] = np.bincount(kind, values, len(first)).astype(float)
        weight = numerosity * np.abs(means.get("prediction", means.get("strength", 1)))
        order = np.lexsort((-numerosity, -weight))
        ordered = {name: values[order] for name, values in means.items()}
        rows = np.argsort(order)[kind]
        return cls(genomes[first[order]], numerosity[order], ordered, rows)

    @classmethod
    def of(cls, state: State) -> Self:
        arrays, slots = state.arrays, state.slots
        statistics = {name: arrays[name][slots] for name in state.statistics}
        book = cls.merged(
            arrays["genomes"][slots], arrays["numerosity"][slots], statistics, state
        )
        rows = np.zeros(len(arrays["numerosity"]), np.int64)
        rows[slots] = book.rows
        return book._replace(rows=rows)

    @classmethod
    def parse(
        cls,
        table: pd.DataFrame,
        representation: Representation,
        kinds: dict[str, Statistic],
    ) -> Self:
        """Read a user's table. A statistic that it lacks takes its default."""
        schema = representation.schema
        columns = {name: _columns(name, kind, schema) for name, kind in kinds.items()}
        written = representation.written_columns
        known = [*written, "numerosity", *(c for cs in columns.values() for c in cs)]
        for name in table.columns:
            if name not in (*known, *representation.derived_columns):
                raise unknown("column of rules", str(name), known)
        genomes = np.zeros((len(table), representation.words), np.int64)
        for row, cells in enumerate(table[list(written)].to_numpy()):
            try:
                genomes[row] = representation.parse(*cells)
            except ValueError as error:
                raise ValueError(f"rule {row + 1}: {error}") from None
        numerosity = _numbers(table, "numerosity", Statistic(1), 1)
        if ((numerosity % 1 > 0) | (numerosity < 1)).any():
            raise ValueError("each rule's numerosity must be a whole number from 1")
        statistics = {
            name: np.column_stack(
                [_numbers(table, c, kind, kind.unit(schema)) for c in columns[name]]
            ).reshape(kind.shape(len(table), schema))
            for name, kind in kinds.items()
        }
        numerosity = np.minimum(numerosity, 2**32).astype(np.int64)
        return cls(genomes, numerosity, statistics, np.arange(len(table)))

    def spread(self) -> Self:
        """Give each copy a row of its own."""
        rows = np.repeat(np.arange(len(self.genomes)), self.numerosity)
        statistics = {name: values[rows] for name, values in self.statistics.items()}
        return type(self)(self.genomes[rows], np.ones_like(rows), statistics, rows)

    def write(self, state: State, shares_slots: bool) -> None:
        """Replace the population. Copies of a rule share a slot, or have one each."""
        if (total := self.numerosity.sum()) > state.limit:
            raise ValueError(
                f"{total:,} rules, copies counted, do not fit a population_size of "
                f"{state.limit:,}"
            )
        book = self.merged(*self[:3], state) if shares_slots else self.spread()
        arrays = state.arrays
        arrays["numerosity"][:], arrays["timestamp"][:] = 0, arrays["clock"]
        columns = {"genomes": book.genomes, "numerosity": book.numerosity}
        for name, values in (columns | book.statistics).items():
            arrays[name][: len(values)] = values

    def table(
        self, representation: Representation, state: State, text: bool
    ) -> pd.DataFrame:
        columns = representation.columns(self.genomes) | {"numerosity": self.numerosity}
        for name, kind in state.statistics.items():
            values = self.statistics[name].T * kind.unit(state.schema)
            names = _columns(name, kind, state.schema)
            columns.update(zip(names, np.atleast_2d(values), strict=True))
        if text:
            columns["text"] = representation.summarize(self.genomes, state.examples)
        return pd.DataFrame(columns)

    def text(self, representation: Representation, state: State, rows: Indices) -> str:
        """Describe some of the rules."""
        accounts = representation.describe(self.genomes[rows], state.examples)
        lines, schema = [], state.schema
        for row, account in zip(rows, accounts, strict=True):
            copies = self.numerosity[row]
            facts = [f"{copies} {'copy' if copies == 1 else 'copies'}"]
            details = account.splitlines()
            for name, kind in state.statistics.items():
                values = self.statistics[name][row].round(2) * kind.unit(schema)
                if name in HEADLINE:
                    facts.append(f"{name} {values:.4g}")
                elif name == "weight":
                    best = np.argsort(-values, kind="stable")[:LISTED_WEIGHTS]
                    pairs = (f"{schema.say_action(a)} {values[a]:.4g}" for a in best)
                    details.append(f"largest weights: {', '.join(pairs)}")
                elif name == "slope":
                    line = self.statistics["intercept"][row], self.statistics[name][row]
                    details.append(_formula(*line, schema))
            lines.append(f"Rule {row + 1}: {', '.join(facts)}")
            lines += [f"    {line}" for line in details]
        if (more := len(self.genomes) - len(rows)) > 0:
            lines.append(f"... and {more:,} more")
        return "\n".join(lines)


def _terms(schema: Schema) -> list[str]:
    """Name the inputs of a linear prediction."""
    if schema.is_numeric or all(isinstance(f, Bit) for f in schema.features):
        return schema.names
    return [f"bit{position}" for position in range(schema.width)]


def _formula(intercept: float, slopes: Any, schema: Schema) -> str:
    terms = zip(schema.bit_columns, (slopes * schema.unit).tolist(), strict=True)
    formula = Linear(intercept * schema.unit, tuple(t for t in terms if t[1]))
    return f"payoff = {say_linear(formula, schema.variables, '{:.4g}'.format)}"


def _columns(name: str, kind: Statistic, schema: Schema) -> list[str]:
    if kind.per_input:
        return [f"{name}_{term}" for term in _terms(schema)]
    return [f"{name}_{a}" for a in schema.actions] if kind.per_action else [name]


def _numbers(table: pd.DataFrame, name: str, kind: Statistic, unit: float) -> Any:
    if name not in table:
        return np.full(len(table), float(kind.default))
    given = pd.to_numeric(table[name], errors="coerce")
    numbers = given.to_numpy(float, na_value=np.nan) / unit
    if not (allowed := kind.allows(numbers)).all():
        row = int(allowed.argmin())
        raise ValueError(
            f"rule {row + 1}: {name} cannot be {table[name].tolist()[row]!r}"
        )
    return numbers
