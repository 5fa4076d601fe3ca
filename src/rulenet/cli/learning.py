"""The command that learns a task."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from rulenet.cli import options
from rulenet.cli.options import option
from rulenet.cli.output import print_facts, progress_bar, save_plot
from rulenet.cli.saving import saving
from rulenet.cli.warm import compiling_ahead
lazy from rulenet.checks import unknown
lazy from rulenet.estimators.policy.policy import RuleNetPolicy, default_steps, suits
lazy from rulenet.learner.base import Learner
lazy from rulenet.loading import load
lazy from rulenet.plots.curves import plot_history
lazy from rulenet.plots.maze import plot_maze
lazy from rulenet.systems.registry import (
    LEARNERS,
    learner_named,
    learner_names,
    name_of,
)
lazy from rulenet.tasks import catalogue
lazy from rulenet.tasks.base import External, Task
lazy from rulenet.tasks.gym.environment import Environment
lazy from rulenet.tasks.mazes.maze import Maze

POLICY = "rulenet"  # The name of RuleNetPolicy, which is no classifier system.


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
            f"One of: {options.LEARNER_NAMES}, {POLICY}. By default rbn-lcs on a "
            f"Boolean task of up to 20 bits, {POLICY} in an environment of real "
            "numbers, and else xcs.",
        ),
    ] = None,
    preset: Annotated[
        str | None,
        option("--preset", "NAME", "A paper's exact system, such as bull-2008."),
    ] = None,
    trials: Annotated[
        int | None,
        option("--trials", "N", "By default, until solved or learning levels off."),
    ] = None,
    steps: Annotated[
        int | None, option("--steps", "N", f"The budget of the learner {POLICY}.")
    ] = None,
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
        Path | None, option("--policy", "FILE", "Draw the action in each place.")
    ] = None,
    seed: options.Seed = None,
    settings: options.Settings = None,
    save: options.Save = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a task, and measure the result."""
    given = options.without_none(noise=noise, slip=slip, noise_bits=noise_bits)
    task, parameters = catalogue.task(name, **given), options.parameters(settings, seed)
    is_file = catalogue.is_file_name(name)
    source = Path(catalogue.split_options(name)[0]) if is_file else None
    options.check_output(save, source)
    options.check_plot(plot, source, save, start)
    options.check_plot(policy, source, save, start, plot)

    if start:
        learner, model = _saved_model(start, learner, preset)
        model.set_params(**parameters)
    else:
        learner = learner or _default_learner(task, preset, trials, steps, parameters)
        model = _new_model(learner, preset, parameters)
        if isinstance(task, Maze) and "memory" not in parameters:
            with suppress(ValueError):  # Only discovery from replay can choose it.
                model.set_params(memory="auto")
    if (trials if learner == POLICY else steps) is not None:
        budget = "--steps" if learner == POLICY else "--trials"
        raise ValueError(f"the budget of the learner {learner} is {budget}")
    if policy and not (learner == POLICY or isinstance(task, Maze)):
        raise ValueError(
            f"--policy draws a maze, or a policy of the learner {POLICY}; "
            f"this is {learner} on {name}"
        )

    with saving(model, save, start):
        if learner == POLICY:
            effort = _search(model, task, steps, name)
        else:
            effort = _train(model, task, trials)
    if plot:
        is_policy = learner == POLICY
        save_plot(
            model.plot_history() if is_policy else plot_history(model.history_), plot
        )
    if policy:
        is_maze = isinstance(task, Maze)
        save_plot(plot_maze(task, model) if is_maze else model.plot_policy(), policy)  # type: ignore[arg-type]
    facts = {"task": name, "learner": learner, **effort}
    facts["rules"] = model.summary().get("rules")
    print_facts(facts | task.facts(model.evaluate(task)), as_json)


def _default_learner(
    task: Task,
    preset: str | None,
    trials: int | None,
    steps: int | None,
    parameters: dict[str, Any],
) -> str:
    """Choose the best learner for a task, of those that the options allow."""
    if steps is not None:
        return POLICY
    is_free = isinstance(task, External) and preset is None and trials is None
    if is_free and suits(task) and set(parameters) <= set(RuleNetPolicy().get_params()):
        return POLICY
    if preset is None:
        schema = task.schema
        is_boolean = schema.is_plain and not schema.is_multi_step
        return "rbn-lcs" if is_boolean and schema.width <= 20 else "xcs"
    for name in "xcs", "cxcs", *LEARNERS:  # A paper's main system goes first.
        if preset in LEARNERS[name].presets:
            return name
    presets = {name for kind in LEARNERS.values() for name in kind.presets}
    raise unknown("preset", preset, sorted(presets))


def _new_model(learner: str, preset: str | None, parameters: dict[str, Any]) -> Any:
    if learner == POLICY:
        if preset:
            raise ValueError(f"the learner {POLICY} has no presets")
        return RuleNetPolicy().set_params(**parameters)
    if learner not in (names := learner_names()):
        raise unknown("learner", learner, [*names, POLICY])
    kind = learner_named(learner)
    return (kind.preset(preset) if preset else kind()).set_params(**parameters)


def _saved_model(
    path: Path, learner: str | None, preset: str | None
) -> tuple[str, Any]:
    """Give the name of the learner that a file holds, and the model."""
    if preset:
        raise ValueError(
            "--preset makes a new model, and --from goes on with an old one"
        )
    if (model := load(path).for_tasks()) is None:
        raise ValueError(f"{path} holds a table's rules, which cannot learn a task")
    held = name_of(type(model)) if isinstance(model, Learner) else POLICY
    if learner not in (None, held):
        raise ValueError(f"{path} holds a model of {held}, not of {learner}")
    return held, model


def _train(model: Learner, task: Task, trials: int | None) -> dict[str, Any]:
    """Run a classifier system's trials, and say how many it has had."""
    before = model.trials_
    every = min(max((trials or 10_000) // 100, 10), 1000)  # Episodes may be long.

    def warm_up() -> None:
        if job := model.make_recipe(task.schema).warm_up:
            job()

    with compiling_ahead(warm_up), progress_bar("Learning") as progress:
        model.learn(
            task,
            trials,
            callback=lambda model: progress(model.trials_ - before, trials),  # type: ignore[arg-type]
            every=every,
        )
    stopped = {"stopped": model.stopped_} if trials is None else {}
    return {"trials": model.trials_, **stopped}


def _search(model: Any, task: Task, steps: int | None, name: str) -> dict[str, Any]:
    """Search for a policy, on every core if workers can make the environment."""
    if not isinstance(task, Environment):
        raise ValueError(
            f"the learner {POLICY} takes a Gymnasium environment, and {task!r} is none"
        )
    budget, before = default_steps(task) if steps is None else steps, model.steps_
    is_plain_id = name == repr(task)
    with progress_bar("Learning") as progress:
        model.learn(
            task.env.spec if is_plain_id else task,
            steps,
            callback=lambda model: progress(model.steps_ - before, budget),
        )
    return {"steps": model.steps_}
