"""Words in, results out. Each command imports what it needs, so that help is quick."""

import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated
lazy from importlib.metadata import version

import typer

from rulenet.cli.export import export
from rulenet.cli.fitting import fit
from rulenet.cli.learning import learn
from rulenet.cli.output import cause_of, note
from rulenet.cli.papers import reproduce
from rulenet.cli.scripts import import_script
from rulenet.cli.signals import interruptible
from rulenet.cli.studies import compare
from rulenet.cli.tasks import tasks
from rulenet.cli.using import evaluate, predict, show
from rulenet.cli.warm import warm
from rulenet.compiled import compile_listeners

MISTAKE, SIGNALLED = 2, 128  # Exit statuses. A signal adds its number, as in a shell.


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if isinstance(sys.stdout, TextIOWrapper):  # A locale may lack the users' letters.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with interruptible() as signals:
        try:
            status = _run(sys.argv[1:] if arguments is None else arguments)
        except BaseException:  # An interrupted import may raise any error.
            if not signals:
                raise
    return SIGNALLED + signals[0] if signals else status


def _run(words: Sequence[str]) -> int:
    try:
        return app(words or ["--help"], prog_name="rulenet", standalone_mode=False) or 0
    except typer.TyperException as error:
        note(f"error: {error.format_message()}")
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        note(f"error: {cause}")
    except ValueError as error:
        note(f"error: {cause_of(error)}")
    return MISTAKE


@contextmanager
def _notices() -> Iterator[None]:
    """Give each warning a plain line, and explain the wait for the compiler once."""
    listener = cache(lambda: note("compiling for this machine; later runs skip this"))
    compile_listeners.append(listener)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda w, *_, **__: note(f"warning: {cause_of(w)}")
            yield
    finally:
        compile_listeners.remove(listener)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"rulenet {version('rulenet')}")
        raise typer.Exit


# Plain help, since importing Rich's would take longer than all the rest.
app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def _rulenet(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, help="Print the version."),
    ] = False,
    scripts: Annotated[
        list[Path] | None,
        typer.Option(
            "--import",
            metavar="FILE.py",
            help="Run a script first, for the classes or tasks that it defines.",
        ),
    ] = None,
) -> None:
    """Learning classifier systems: small sets of rules that a person can read."""
    for script in scripts or ():
        import_script(script)


COMMANDS: list[Callable[..., None]] = [
    learn,
    tasks,
    fit,
    predict,
    evaluate,
    show,
    export,
    compare,
    reproduce,
    warm,
]
for _command in COMMANDS:
    app.command()(_notices()(_command))
