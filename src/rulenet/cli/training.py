"""The commands that make a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import note, print_facts, progress_bar
from rulenet.cli.using import learner_of


def learn(
    name: Annotated[
        str,
        Argument(
            metavar="TASK", help="Such as mux11, parity5, maze5 or a maze's file."
        ),
    ],
    learner: options.LearnerName = None,
    trials: options.Trials = None,
    start: Annotated[
        Path | None, option("--from", "MODEL", "Go on from a saved model.")
    ] = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Draw the learning curve.")
    ] = None,
    policy: Annotated[
        Path | None, option("--policy", "FILE", "Draw the move in each cell of a maze.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a task, and measure the result."""
    from rulenet.learners.registry import LEARNERS, learner_named
    from rulenet.loading import load
    from rulenet.tasks import names
    from rulenet.tasks.maze import Maze

    task = names.task_named(name)
    kind = learner_named(learner or names.default_learner(task))
    if policy and not isinstance(task, Maze):
        raise ValueError(f"--policy draws a maze, and {name} is none")
    source = Path(name) if names.is_file_name(name) else None
    options.check_output(save, source)
    options.check_plot(plot, source, save, start)
    options.check_plot(policy, source, save, start, plot)
    model = learner_of(load(start)) if start else kind()
    held = {cls: name for name, cls in LEARNERS.items()}[type(model)]
    if learner not in (None, held):
        raise ValueError(f"{start} holds a model of {held}, not of {learner}")
    model.set_params(**options.parameters(settings, seed))
    count = names.default_trials(task, held) if trials is None else trials
    before = model.trials_
    with _saving(model, save), progress_bar("Learning") as progress:
        model.learn(task, count, callback=lambda m: progress(m.trials_ - before, count))
    if plot:
        from rulenet.plots.curves import plot_history

        plot_history(model.history_).savefig(plot)
    if policy and isinstance(task, Maze):
        from rulenet.plots.maze import plot_maze

        plot_maze(task, model).savefig(policy)
    facts = {
        "task": name,
        "learner": held,
        "trials": model.trials_,
        "rules": model.summary().get("rules"),
    }
    print_facts(facts | names.score_facts(task, model.evaluate(task)), as_json)


def fit(
    context: Context,
    file: options.TableFile,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", "What to predict; by default the last."),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("--ignore", "COLUMN", "Leave out. Repeatable.")
    ] = None,
    learner: options.LearnerName = None,
    trials: options.Trials = None,
    bins: Annotated[
        int | None, option("--bins", "N", "The most ranges to cut numbers into.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    save: options.Save = None,
    header: options.Header = None,
    separator: options.Separator = None,
    decimal: options.Decimal = None,
    skip_lines: options.SkipLines = None,
    encoding: options.Encoding = None,
    as_json: options.AsJson = False,
) -> None:
    """Fit a table, and measure accuracy on unseen rows."""
    from rulenet.learners.registry import learner_named

    options.check_output(save, file)
    learner = learner or "xcs"
    system = learner_named(learner)().set_params(**options.parameters(settings, seed))

    from rulenet.tables.classifier import LCSClassifier
    from rulenet.tables.files import fit_file

    model = LCSClassifier(system, **options.without_none(trials=trials, bins=bins))
    reading = options.reading_options(context)
    with _saving(model, save), progress_bar("Fitting") as progress:
        facts = fit_file(
            model, file, target, ignore or (), system.random_state, progress, **reading
        )
    print_facts({"learner": learner} | facts, as_json)


@contextmanager
def _saving(model: Any, path: Path | None) -> Iterator[None]:
    """Save the model when training ends, or when Ctrl-C ends it early."""
    try:
        yield
    except KeyboardInterrupt:
        trials = getattr(learner_of(model), "trials_", 0)
        if path and trials:  # An empty model is not worth an older file.
            model.save(path)
            note(f"interrupted: saved {path} after {trials:,} trials")
        else:
            note("interrupted: nothing saved")
        raise
    if path:
        model.save(path)
