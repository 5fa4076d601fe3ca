"""The arguments that commands share, and the checks made before any work starts."""

import ast
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import Signature, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rulenet.storage import outputs
from rulenet.storage.outputs import Output

PLOT_FORMATS = (".png", ".svg", ".pdf", ".jpg")
# Spelled out, since importing the registry would slow the help.
LEARNER_NAMES = "rbn-lcs, ycs, xcs, acs, acs2, clcs, cxcs, competitive"


def option(flag: str, metavar: str | None, help: str, **more: Any) -> Any:
    return Option(flag, metavar=metavar, help=help, show_default=False, **more)


ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A saved model.")]
TableFile = Annotated[Path, Argument(metavar="FILE", help="A table.")]
AsJson = Annotated[bool, option("--json", None, "Print one JSON object.")]
Trials = Annotated[
    int | None, option("--trials", "N", "By default, a number that suits the size.")
]
Seed = Annotated[int | None, option("--seed", "S", "Make the run repeatable.", min=0)]
Settings = Annotated[
    list[str] | None,
    option("--set", "NAME=VALUE", "Set a parameter of the learner. Repeatable."),
]
Save = Annotated[
    Path | None, option("--save", "MODEL", "Write the model, even after Ctrl-C.")
]


def _reading(
    header: Annotated[
        bool | None,
        option("--header/--no-header", None, "Whether the first row holds the names."),
    ] = None,
    header_rows: Annotated[
        int | None,
        option("--header-rows", "N", "Rows of names and units; the first names."),
    ] = None,
    quote: Annotated[
        str | None, option("--quote", "CHAR", "What encloses a cell, or none.")
    ] = None,
    day_first: Annotated[
        bool | None,
        option(
            "--day-first/--no-day-first", None, "Whether 01/02/2024 is in February."
        ),
    ] = None,
    separator: Annotated[
        str | None, option("--separator", "CHAR", r"What parts the cells; \t is a tab.")
    ] = None,
    decimal: Annotated[
        str | None, option("--decimal", "CHAR", "The decimal mark.")
    ] = None,
    skip_lines: Annotated[
        int | None,
        option("--skip-lines", "N", "Lines above the table, such as a title."),
    ] = None,
    encoding: Annotated[
        str | None, option("--encoding", "NAME", "Such as cp1252, if it is not UTF-8.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        option("--missing", "WORD", "Stands for no value. Repeatable."),
    ] = None,
    sheet: Annotated[str | None, option("--sheet", "NAME", "Of a workbook.")] = None,
) -> None:
    """Declare the options of `read_table`."""


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Add the reading options to a command, whose `**reading` gets those given."""
    shared = signature(_reading).parameters
    *own, _ = signature(command).parameters.values()

    @wraps(command)
    def run(**given: Any) -> None:
        reading = without_none(**{name: given.pop(name) for name in shared})
        if reading.get("separator") == r"\t":
            reading["separator"] = "\t"
        command(**given, **reading)

    run.__signature__ = Signature([*own, *shared.values()])  # type: ignore[attr-defined]
    return run


def without_none(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


def parameters(settings: list[str] | None, seed: int | None) -> dict[str, Any]:
    """Turn `--set` and `--seed` into a learner's parameters."""
    values = {}
    for name, text in map(assignment, settings or ()):
        if not text:
            raise ValueError(f"--set takes NAME=VALUE, and {name!r} has no value")
        values[name] = value_of(text)
    return values | without_none(random_state=seed)


def assignment(setting: str) -> tuple[str, str]:
    """Split NAME=VALUE. The name may follow a learner's, as in `rbn-lcs.ga-rate`."""
    key, _, text = (part.strip() for part in setting.partition("="))
    learner, dot, name = key.rpartition(".")
    return learner + dot + name.replace("-", "_"), text


def value_of(text: str) -> Any:
    for spelling in text, text.capitalize():  # So `true` and `none` are read too.
        with suppress(SyntaxError, TypeError, ValueError):
            return ast.literal_eval(spelling)
    return text


def check_output(
    path: Path | None, *others: Path | None, kind: Output = outputs.MODEL
) -> None:
    """Refuse a path that `kind` may not take, or that is one of the command's files."""
    if not path:
        return
    for other in filter(None, others):
        exist = path.exists() and other.exists()
        if path.samefile(other) if exist else path.resolve() == other.resolve():
            raise ValueError(f"cannot write {path}: that would overwrite {other}")
    kind.check(path)


def check_report(path: Path | None, *others: Path | None) -> None:
    if path and path.suffix.lower() not in ("", ".html", ".htm"):
        raise ValueError(f"cannot write {path}: a report's name should end in .html")
    check_output(path, *others, kind=outputs.REPORT)


def check_plot(path: Path | None, *others: Path | None) -> None:
    if path and path.suffix.lower() not in PLOT_FORMATS:
        raise ValueError(f"cannot draw {path}: use one of {', '.join(PLOT_FORMATS)}")
    check_output(path, *others, kind=outputs.PLOT)
