"""The command that runs a study."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit

from rulenet.cli import options
from rulenet.cli.learning import POLICY
from rulenet.cli.options import LEARNER_NAMES, option
from rulenet.cli.output import note, print_json, print_text, progress_bar, records
lazy from rulenet.estimators.policy.policy import suits
lazy from rulenet.experiments.studies import study
lazy from rulenet.experiments.studies.design import is_learner_name
lazy from rulenet.tasks import catalogue

FAILED_RUNS = 1  # The exit status.

Out = Annotated[Path, option("--out", "DIR", "The folder for plots and tables.")]
Workers = Annotated[
    int | None, option("--workers", "N", "Processes; by default all cores.", min=1)
]
Scheduler = Annotated[
    str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")
]


def compare(
    words: Annotated[
        list[str], Argument(metavar="TASK...", help="Tasks, as for learn.")
    ],
    out: Out,
    learners: Annotated[
        list[str] | None,
        option(
            "--learner",
            "NAME...",
            f"Any of: {LEARNER_NAMES}, {POLICY}. By default {POLICY} where all tasks "
            "are environments of real numbers, and else xcs.",
        ),
    ] = None,
    seeds: Annotated[
        int, option("--seeds", "N", "Runs of each; by default 10.", min=1)
    ] = 10,
    grid: Annotated[
        list[str] | None,
        option("--grid", "NAME=A,B", "Try each value of a parameter. Repeatable."),
    ] = None,
    settings: options.Settings = None,
    trials: options.Trials = None,
    steps: Annotated[
        int | None, option("--steps", "N", "Of an environment, for rulenet.", min=1)
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare learners and settings on tasks, over seeds."""
    # The parser takes the second name of `--learner xcs ycs` for a task.
    tasks = [word for word in words if not is_learner_name(word)]
    learners = [*(learners or ()), *filter(is_learner_name, words)]
    if not learners:
        is_control = trials is None and all(suits(catalogue.task(n)) for n in tasks)
        learners = [POLICY if is_control else "xcs"]
    with resumable(out), progress_bar("Comparing") as progress:
        results = study.compare(
            tasks,
            learners,
            out=out,
            seeds=seeds,
            trials=trials,
            steps=steps,
            grid=_grid([*(settings or ()), *(grid or ())]),
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
    if as_json:
        tables = "summary", "comparisons", "failures"
        rows = {name: records(getattr(results, name)) for name in tables}
        print_json({"out": str(out), **rows})
    else:
        print_text(str(results))
    if not results.failures.empty:
        raise Exit(FAILED_RUNS)


@contextmanager
def resumable(out: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        note(f"interrupted: the same command goes on from the runs kept in {out}")
        raise


def _grid(settings: list[str]) -> dict[str, list[Any]]:
    grid = {}
    for setting in settings:
        key, text = options.assignment(setting)
        # A comma within brackets belongs to a part, as in Mine(a=1, b=2).
        if not all(values := [v.strip() for v in re.split(r",(?![^(]*\))", text)]):
            raise ValueError(f"a setting is NAME=VALUE or NAME=A,B, not {setting!r}")
        if key in grid:
            raise ValueError(f"{key} is set twice; list its values as {key}=A,B")
        grid[key] = list(map(options.value_of, values))
    return grid
