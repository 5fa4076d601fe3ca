"""What a study is: learners with settings on tasks, each run from the same seeds."""

import math
import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Annotated, Any, NamedTuple

from gymnasium.envs.registration import EnvSpec

from rulenet.checks import Within, checked, unknown
from rulenet.estimators.policy.policy import RuleNetPolicy, default_steps
from rulenet.experiments.studies.copies import Original, borrowed
from rulenet.learner.base import Learner
from rulenet.systems.registry import learner_named, learner_names, name_of
from rulenet.tasks import catalogue
from rulenet.tasks.base import Task
from rulenet.tasks.gym.environment import Environment

MAX_RUNS = 100_000
MAX_RIVALS = 1_000  # Learners with settings on one task. Each pair of them is tested.
Seeds = Annotated[int, Within(1, MAX_RUNS)]
Trials = Annotated[int, Within(1, 10**15)]
Grid = dict[str, list[Any]]
Measure = Callable[[Any], Mapping[str, float]]
Rival = Learner | RuleNetPolicy
POLICY = "rulenet"  # RuleNetPolicy's name.


class Arm(NamedTuple):
    """One learner, with one choice of settings, on one task."""

    task_name: str
    task: Task
    learner_name: str
    learner: Rival  # Only its parameters are used, and not its `random_state`.
    trials: int  # Or for a RuleNetPolicy, steps of the environment.
    settings: Mapping[str, Any] = {}  # Those of its parameters that the study varies.
    spec: EnvSpec | None = None  # If the task was given as a Gymnasium id.

    @property
    def unit(self) -> str:
        """What the budget counts, as the learning curve names it."""
        return "trial" if isinstance(self.learner, Learner) else "step"

    @property
    def original(self) -> Original:
        return self.spec or self.task

    @property
    def settings_text(self) -> str:
        return ", ".join(
            f"{name}={spelled(value)}" for name, value in self.settings.items()
        )

    @property
    def name(self) -> str:
        """Tell it from the others on its task."""
        return ", ".join(filter(None, (self.learner_name, self.settings_text)))


class Study(NamedTuple):
    arms: Sequence[Arm]
    seeds: int
    command: str | None = None  # That makes this study, if there is one.
    measure: Measure | None = None  # More figures of each finished model.
    opened: Sequence[Environment] = ()  # Those that were made for it, to be closed.


def design(
    tasks: Any, learners: Any, grid: Any, seeds: Any, trials: Any, steps: Any = None
) -> Study:
    """Cross the arguments of `compare`, or say what is wrong with them."""
    seeds = checked("seeds", seeds, Seeds)
    given_tasks = _named("task", tasks, _task_name)
    given_learners = _named("learner", learners, _learner_name)
    models = {name: _learner(name, given) for name, given in given_learners.items()}
    grids = _share(grid := _listed(grid), models)
    rivals = sum(math.prod(map(len, own.values())) for own in grids.values())
    _check_size(rivals, MAX_RIVALS, "combinations of learner and settings")
    _check_size(rivals * len(given_tasks) * seeds, MAX_RUNS, "runs")
    variants = [
        (name, *variant)
        for name, model in models.items()
        for variant in _variants(name, model, grids[name])
    ]

    budgets = {"trials": trials, "steps": steps}
    counts = {
        name: _by_task(name, given, given_tasks, models)
        for name, given in budgets.items()
    }
    arms, opened = [], []
    for task_name, given in given_tasks.items():
        task, spec = _task(given)
        if "steps" in map(_budget_of, models.values()) and not isinstance(
            task, Environment
        ):
            raise ValueError(
                f"{POLICY} learns Gymnasium environments, and not {task_name}"
            )
        if isinstance(task, Environment) and isinstance(given, str) and not spec:
            opened.append(task)
        with borrowed(spec or task) as copy:
            # To be fair, all get as many trials as the learner that needs most.
            budget = {
                name: counts[name].get(task_name)
                or max(
                    _default_budget(copy, m)
                    for m in models.values()
                    if _budget_of(m) == name
                )
                for name in map(_budget_of, models.values())
            }
        for name, model, own in variants:
            arms.append(
                Arm(task_name, task, name, model, budget[_budget_of(model)], own, spec)
            )
    command = _command(given_tasks, given_learners, grid, seeds, budgets)
    return Study(arms, seeds, command, opened=opened)


def _budget_of(model: Rival) -> str:
    return "trials" if isinstance(model, Learner) else "steps"


def _by_task(
    name: str, given: Any, tasks: dict[str, Any], models: dict[str, Rival]
) -> dict[str, int | None]:
    """Check the `trials` or the `steps`, which are one number or one for each task."""
    if given is not None and name not in map(_budget_of, models.values()):
        raise ValueError(
            f"no learner here takes {name}: {POLICY} has steps, and the others trials"
        )
    counts = given if isinstance(given, Mapping) else dict.fromkeys(tasks, given)
    for stranger in counts.keys() - tasks.keys():
        raise unknown(f"task in {name}", str(stranger), tasks)
    return {task: checked(name, count, Trials | None) for task, count in counts.items()}


def _default_budget(task: Task, model: Rival) -> int:
    if isinstance(model, Learner):
        return catalogue.default_trials(task, name_of(type(model)))
    return default_steps(task)


def _named(what: str, given: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        pairs = [(checked(f"a {what}'s name", n, str), v) for n, v in given.items()]
    else:
        is_many = isinstance(given, Iterable) and not isinstance(given, str)
        pairs = [(name_of(each), each) for each in (given if is_many else [given])]
    if not pairs:
        raise ValueError(f"a study needs at least one {what}")
    name, count = Counter(name for name, _ in pairs).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"the {what} {name} is there twice; "
            "in Python, a dict gives each a name of its own"
        )
    return dict(pairs)


def _check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise ValueError(f"a study has up to {limit:,} {what}, not {count:,}")


def _task_name(task: Any) -> str:
    if isinstance(task, str | os.PathLike):
        return os.fspath(task)
    return spelled(catalogue.as_task(task))


def spelled(value: Any) -> str:
    """Name a value alike in every process, and so without its address."""
    if repr(value) == object.__repr__(value):
        return type(value).__name__
    return re.sub(" at 0x[0-9a-fA-F]+", "", getattr(value, "__name__", str(value)))


def _task(given: Any) -> tuple[Task, EnvSpec | None]:
    """Give the task and, if a Gymnasium id names it, what makes its environment."""
    if not isinstance(given, str | os.PathLike):
        return catalogue.as_task(given), None
    task = catalogue.task(name := os.fspath(given))
    if (
        isinstance(task, Environment)
        and (spec := task.env.spec)
        and name.endswith((spec.id, spec.name))
    ):
        task.env.close()
        return task, spec
    return task, None


def _learner_name(learner: Any) -> str:
    if isinstance(learner, str):
        return learner
    return spelled(repr(_learner("a learner", learner)))


def is_learner_name(word: str) -> bool:
    return word.partition(":")[0] in (POLICY, *learner_names())


def _learner(name: str, given: Any) -> Rival:
    """Take a model, or a name such as "xcs" or "xcs:wilson-1995" for a preset."""
    if given == POLICY:
        return RuleNetPolicy()
    if isinstance(given, str):
        kind, _, preset = given.partition(":")
        return learner_named(kind).preset(preset) if preset else learner_named(kind)()
    if not isinstance(given, Rival):
        raise TypeError(f"expected a learner, such as XCS() or 'xcs', not {given!r}")
    if given.has_learned:
        raise ValueError(f"{name} has rules already, and each run starts from none")
    return with_settings(given, random_state=None)


def with_settings[SomeRival: Rival](learner: SomeRival, **settings: Any) -> SomeRival:
    """Make a new model like `learner`, but for these parameters."""
    kind: Any = type(learner)
    return kind(**learner.get_params() | settings)


def _listed(grid: Any) -> Grid:
    """Give each setting a list of values: a lone value is a list of one."""
    listed = {}
    for name, values in (checked("grid", grid, Mapping | None) or {}).items():
        checked("a setting's name", name, str)
        is_many = isinstance(values, Iterable) and not isinstance(values, str)
        listed[name] = list(islice(values, MAX_RIVALS + 1)) if is_many else [values]
        if not 1 <= len(listed[name]) <= MAX_RIVALS:
            raise ValueError(f"{name} needs from 1 to {MAX_RIVALS:,} values")
        if any(listed[name].count(value) > 1 for value in listed[name]):
            raise ValueError(f"{name} has a value twice")
    return listed


def _share(grid: Grid, models: dict[str, Rival]) -> dict[str, Grid]:
    """Give each learner the settings that it has. LEARNER.NAME is for that one only."""
    grids: dict[str, Grid] = {name: {} for name in models}
    for key, values in grid.items():
        owner, _, setting = key.rpartition(".")
        if owner and owner not in models:
            raise unknown(f"learner in {key}:", owner, models)
        if setting == "random_state":
            raise ValueError("the seeds set random_state, so it cannot be a setting")
        known = {n: models[n].get_params() for n in ([owner] if owner else models)}
        if not (takers := [name for name in known if setting in known[name]]):
            names = dict.fromkeys(name for own in known.values() for name in own)
            raise unknown("parameter", setting, names)
        for name in takers:
            if owner or setting not in grids[name]:
                grids[name][setting] = values
    return grids


def _variants(
    name: str, model: Rival, grid: Grid
) -> Iterator[tuple[Rival, dict[str, Any]]]:
    varied = [setting for setting, values in grid.items() if len(values) > 1]
    for values in product(*grid.values()):
        try:
            variant = with_settings(model, **dict(zip(grid, values, strict=True)))
        except ValueError as error:
            raise ValueError(f"for {name}, {error}") from None
        yield variant, {setting: getattr(variant, setting) for setting in varied}


def _command(
    tasks: dict[str, Any],
    learners: dict[str, Any],
    grid: Grid,
    seeds: int,
    budgets: dict[str, Any],
) -> str | None:
    pairs = *tasks.items(), *learners.items()
    is_by_task = any(isinstance(given, Mapping) for given in budgets.values())
    if is_by_task or any(name is not given for name, given in pairs):
        return None
    words = ["rulenet", "compare", *tasks]
    for learner in learners:
        words += "--learner", learner
    for name, values in grid.items():
        words += "--grid", f"{name}={','.join(map(spelled, values))}"
    for name, count in ({"seeds": seeds} | budgets).items():
        words += (f"--{name}", str(count)) if count else ()
    return shlex.join(words)
