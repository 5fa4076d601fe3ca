"""The command that learns a task."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import (
    print_facts,
    progress_bar,
    save_plot,
)
from rulenet.cli.saving import saving
from rulenet.cli.using import learner_of


def learn(
    name: Annotated[
        str,
        Argument(
            metavar="TASK",
            help="A name from `rulenet tasks`, a maze's file, or a Gymnasium id.",
        ),
    ],
    learner: Annotated[
        str | None,
        option(
            "--learner",
            "NAME",
            f"One of: {options.LEARNER_NAMES}. "
            "By default xcs, or rbn-lcs on a Boolean task of up to 20 bits.",
        ),
    ] = None,
    trials: options.Trials = None,
    noise: Annotated[
        float | None, option("--noise", "P", "The chance that a reward is flipped.")
    ] = None,
    slip: Annotated[
        float | None, option("--slip", "P", "The chance of a random move in a maze.")
    ] = None,
    noise_bits: Annotated[
        int | None, option("--noise-bits", "N", "Random bits added to a maze's views.")
    ] = None,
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
    from rulenet.loading import load
    from rulenet.systems.registry import LEARNERS, learner_named
    from rulenet.tasks import catalogue
    from rulenet.tasks.mazes.maze import Maze

    given = options.without_none(noise=noise, slip=slip, noise_bits=noise_bits)
    task = catalogue.task(name, **given)
    kind = learner_named(learner or catalogue.default_learner(task))
    if policy and not isinstance(task, Maze):
        raise ValueError(f"--policy draws a maze, and {name} is none")
    source = (
        Path(catalogue.split_options(name)[0]) if catalogue.is_file_name(name) else None
    )
    options.check_output(save, source)
    options.check_plot(plot, source, save, start)
    options.check_plot(policy, source, save, start, plot)
    model = learner_of(load(start)) if start else kind()
    held = {cls: name for name, cls in LEARNERS.items()}.get(type(model))
    if held is None:
        raise ValueError(f"{start} holds a table's rules, which cannot learn a task")
    if learner not in (None, held):
        raise ValueError(f"{start} holds a model of {held}, not of {learner}")
    model.set_params(**options.parameters(settings, seed))
    count = catalogue.default_trials(task, held) if trials is None else trials
    before = model.trials_
    with saving(model, save, start), progress_bar("Learning") as progress:
        model.learn(
            task,
            count,
            callback=lambda model: progress(model.trials_ - before, count),
            every=min(max(count // 100, 10), 1000),  # An episode may be long.
        )
    if plot:
        from rulenet.plots.curves import plot_history

        save_plot(plot_history(model.history_), plot)
    if policy and isinstance(task, Maze):
        from rulenet.plots.maze import plot_maze

        save_plot(plot_maze(task, model), policy)
    facts = {
        "task": name,
        "learner": held,
        "trials": model.trials_,
        "rules": model.summary().get("rules"),
    }
    print_facts(facts | task.facts(model.evaluate(task)), as_json)
