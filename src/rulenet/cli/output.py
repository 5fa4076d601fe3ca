"""Results on standard output; notes and progress on standard error."""

import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from matplotlib.figure import Figure
lazy from rich.console import Console
lazy from rich.progress import Progress

from rulenet.ruleset.escaping import escaped
from rulenet.storage import outputs
from rulenet.tables.advice import AdviceError
from rulenet.workflows.facts import in_words, plain
lazy from rulenet.workflows.writing import csv_blocks


def note(message: str) -> None:
    """Tell the user something, in one line."""
    print(f"rulenet: {_inert(' '.join(message.splitlines()))}", file=sys.stderr)


def cause_of(error: object) -> str:
    """Word an error or a warning, with any option that it names as a flag."""
    return error.worded(as_flags=True) if isinstance(error, AdviceError) else str(error)


def print_text(text: str) -> None:
    print(_inert(text), flush=True)  # A closed pipe shows now, where Typer hushes it.


def print_json(result: Mapping[str, Any]) -> None:
    print_text(json.dumps(result))


def print_facts(facts: Mapping[str, Any], as_json: bool) -> None:
    """Print a name and a value to a line, leaving out those that are None."""
    if as_json:
        return print_json(plain(facts))
    facts_in_words = in_words(facts)
    width = max(len(name) for name, _, _ in facts_in_words)
    lines = (
        f"{name:{width}}  {value}" + f"  ({remark})" * bool(remark)
        for name, value, remark in facts_in_words
    )
    return print_text("\n".join(line.replace("\n", r"\n") for line in lines))


def print_csv(table: pd.DataFrame) -> None:
    for text in csv_blocks(table):
        sys.stdout.write(_inert(text) if sys.stdout.isatty() else text)
    sys.stdout.flush()


def save_plot(figure: Figure, path: Path) -> None:
    kind = path.suffix[1:].lower()
    # Matplotlib signs the other formats itself.
    signed: Any = {"pil_kwargs": {"comment": outputs.MARK}} if kind == "jpg" else {}
    figure.savefig(picture := BytesIO(), format=kind, **signed)
    outputs.PLOT.write(path, picture.getvalue())


def records(table: pd.DataFrame) -> list[Any]:
    """Give a table's rows as JSON holds them."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Give a function of the work done and the total, which draws on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _inert(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return "\n".join(map(escaped, text.split("\n")))
