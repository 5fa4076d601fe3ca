"""The commands that make a model."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Event
from typing import Annotated, Any, Literal

from typer import Argument

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import (
    note,
    print_facts,
    print_text,
    progress_bar,
    records,
    save_plot,
)
from rulenet.cli.using import learner_of, rules_of

RULENET = "rulenet"
MOST_LINES = 200


def learn(
    name: Annotated[
        str,
        Argument(
            metavar="TASK",
            help="Such as mux11, parity5, maze5, a maze's file or CartPole-v1.",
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
    held = {cls: name for name, cls in LEARNERS.items()}.get(type(model))
    if held is None:
        raise ValueError(f"{start} holds a table's rules, which cannot learn a task")
    if learner not in (None, held):
        raise ValueError(f"{start} holds a model of {held}, not of {learner}")
    model.set_params(**options.parameters(settings, seed))
    count = names.default_trials(task, held) if trials is None else trials
    before = model.trials_
    with _saving(model, save), progress_bar("Learning") as progress:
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
    print_facts(facts | names.score_facts(task, model.evaluate(task)), as_json)


@options.reads_table
def fit(
    file: options.TableFile,
    target: Annotated[
        str | None,
        option("--target", "COLUMN", "What to predict; by default the last."),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("--ignore", "COLUMN", "Leave out. Repeatable.")
    ] = None,
    use: Annotated[
        list[str] | None,
        option("--use", "COLUMN", "Keep what looks like an identifier. Repeatable."),
    ] = None,
    task: Annotated[
        Literal["classify", "regress"] | None,
        option("--task", "TASK", "classify or regress; by default as the target is."),
    ] = None,
    lags: Annotated[
        int | None, option("--lags", "N", "Predict the target from its last N values.")
    ] = None,
    time: Annotated[
        str | None,
        option("--time", "COLUMN", "Orders a series; by default the first with dates."),
    ] = None,
    report: Annotated[
        Path | None, option("--report", "FILE", "Write an HTML page about the model.")
    ] = None,
    learner: Annotated[
        str | None,
        option("--learner", "NAME", "rulenet, or a classifier system such as xcs."),
    ] = None,
    trials: Annotated[
        int | None, option("--trials", "N", "Of a classifier system: by default xcs.")
    ] = None,
    bins: Annotated[
        int | None, option("--bins", "N", "The most ranges it cuts numbers into.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Learn rules from a table, and test them on unseen rows."""
    options.check_output(save, file)
    options.check_report(report, file, save)
    system = options.without_none(trials=trials, bins=bins)
    learner = learner or ("xcs" if system else RULENET)
    _check_choices(learner, bool(system), task, lags, time, bool(use))
    parameters = options.parameters(settings, seed)

    from rulenet.tables.examples import TrainingFile

    table = TrainingFile.read(file, target, ignore or (), lags is not None, **reading)
    if lags is None:
        from rulenet.tables.fitting import fit_and_test, new_estimator

        examples = table.examples(task, use or (), only_classes=learner != RULENET)
        model = new_estimator(learner, examples.task, parameters, **system)
        run = partial(fit_and_test, model, examples, parameters.get("random_state"))
    else:
        from rulenet.tables.series import validation
        from rulenet.tables.series.forecaster import RuleNetForecaster

        model = RuleNetForecaster(lags=lags).set_params(**parameters)
        run = partial(validation.fit_and_test, model, table, time)
    with _saving(model, save) as on_fitted, progress_bar("Fitting") as progress:
        findings = run(progress, on_fitted, staged=bool(report))
    findings = findings._replace(facts={"learner": learner} | findings.facts)
    if report:
        from rulenet.tables.report import write_report

        write_report(report, file.name, model, findings)
    if as_json:
        print_facts(findings.facts | {"rule_table": records(rules_of(model))}, as_json)
    else:
        print_facts(findings.facts, as_json)
        print_text(f"\n{_overview(model)}")


def _overview(model: Any) -> str:
    """Give the rules, without their weights if those would bury the scores."""
    if (text := str(model)).count("\n") <= MOST_LINES or not hasattr(model, "classes_"):
        return text
    rules = model.rules()[1:]
    pairs = enumerate(
        zip(rules["condition"], rules["outcome"].tolist(), strict=True), 1
    )
    lines = [f"{number:4}  {test} -> {label!r}" for number, (test, label) in pairs]
    return "\n".join([*lines, "`rulenet show` gives each rule's weights."])


def _check_choices(
    learner: str,
    has_system_options: bool,
    task: str | None,
    lags: int | None,
    time: str | None,
    has_use: bool,
) -> None:
    """Refuse options of `fit` that contradict each other."""
    if learner == RULENET and has_system_options:
        raise ValueError("--trials and --bins are for a classifier system, such as xcs")
    if learner != RULENET and (task == "regress" or lags is not None):
        raise ValueError(f"{learner} only classifies: rulenet predicts numbers too")
    if lags is None and time is not None:
        raise ValueError("--time orders a series, so it needs --lags N")
    if lags is not None and (task == "classify" or has_use):
        raise ValueError(
            "--lags predicts a number from its own past: "
            "it goes with neither --task classify nor --use"
        )


@contextmanager
def _saving(model: Any, path: Path | None) -> Iterator[Callable[[], None]]:
    """Save the model at the end, or when Ctrl-C comes first.

    Give a function to call once it is fitted: from then on it is saved, however small.
    """
    fitted = Event()
    try:
        yield fitted.set
    except KeyboardInterrupt:
        trials = getattr(learner_of(model), "trials_", 0)
        rules = len(model.rules()) - 1 if hasattr(model, "rule_set_") else 0
        # Until then, an empty model is not worth an older file.
        if path and (trials or rules or fitted.is_set()):
            model.save(path)
            size = f"after {trials:,} trials" if trials else f"with {rules} rule(s)"
            note(f"interrupted: saved {path} {size}")
        else:
            note("interrupted: nothing saved")
        raise
    if path:
        model.save(path)
