"""The files that a study ends in, and its summary in words."""

import re
from collections.abc import Callable, Iterator, Sequence
from io import BytesIO
from textwrap import fill
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.picture import drawable, plot_study
from rulenet.experiments.studies.significance import LEVEL, seeds_needed
from rulenet.experiments.studies.tables import StudyTables
from rulenet.storage.sheets import defused

TASKS_TO_A_PICTURE = 8
# What Markdown would obey. An underscore within a word is plain.
MARKUP = re.compile(r"[\\`*\[\]|~$&]|<(?=\S)|(?<![^\W_])_|_(?![^\W_])")


def write_report(results: StudyTables, folder: Folder) -> None:
    folder.write("results.csv", _csv(results.runs))
    folder.write("summary.csv", _csv(results.summary))
    folder.write("comparisons.csv", _csv(results.comparisons))
    folder.write("failures.csv", _csv(results.failures))
    folder.write("curves.parquet", results.curves.to_parquet())
    folder.write("summary.md", summary_text(results, _escaped) + "\n")
    tasks = list(drawable(results))
    for page, start in enumerate(range(0, len(tasks), TASKS_TO_A_PICTURE), 1):
        picture = plot_study(results, tasks[start : start + TASKS_TO_A_PICTURE])
        folder.write(f"curves-{page}.png" if start else "curves.png", png(picture))


def png(figure: Figure) -> bytes:
    figure.savefig(buffer := BytesIO(), format="png", dpi=130)
    return buffer.getvalue()


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """Lay out a table, whose first row is its heading, to read as plain text too."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    lines = rows[0], ["-" * width for width in widths], *rows[1:]
    return "\n".join(
        f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |" for row in lines
    )


def summary_text(results: StudyTables, quote: Callable[[str], str] = str) -> str:
    """Give a table for each task, and say how to read them. `quote` is for names."""
    arms, rows = results.study.arms, results.summary.itertuples()
    heading = (
        "Learner",
        "Runs",
        "Mean",
        f"{1 - LEVEL:.0%} interval",
        "Rules",
        "p",
        "Verdict",
    )
    parts = []
    for task, ranking in results.rankings().items():
        first = arms[ranking[0]]
        side = "lower" if first.task.lower_is_better else "higher"
        cells = [(quote(arms[n].name), *_cells(next(rows))) for n in ranking]
        budgets = dict.fromkeys(
            f"{arms[n].trials:,} {arms[n].unit}s" for n in sorted(ranking)
        )
        parts += [
            f"## {quote(task)}: {quote(first.task.measure)} after "
            f"{' or '.join(budgets)}, {side} is better",
            markdown([heading, *cells]),
        ]
    return "\n\n".join([*parts, *(fill(note, 80) for note in _notes(results))])


def _cells(row: Any) -> list[str]:
    def shown(form: str, *values: float) -> str:
        return "" if pd.isna(values[0]) else form.format(*values)

    return [
        str(row.runs),
        shown("{:.4g}", row.mean),
        shown("{:.4g} to {:.4g}", row.low, row.high),
        shown("{:,.0f}", row.rules),
        shown("{:.2g}", row.p_adjusted),
        row.verdict,
    ]


def _notes(results: StudyTables) -> Iterator[str]:
    if tests := len(results.comparisons):
        yield (
            "p is for the difference from the task's best mean: a two-sided "
            "Mann-Whitney test, with Holm's correction for all pairs in the study "
            f'({tests:,}). "Not shown" means p > {LEVEL}, which does not show that two '
            "are equal."
        )
        if results.study.seeds < (needed := seeds_needed(tests)):
            yield f"No difference can be shown with fewer than {needed} seeds."
    if failed := len(results.failures):
        yield f"Runs that failed and are left out: {failed:,}. See failures.csv."


def _escaped(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", " ".join(text.splitlines()))


def _csv(table: pd.DataFrame) -> str:
    return defused(table).to_csv(index=False, lineterminator="\n")
