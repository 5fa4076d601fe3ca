"""The public face of every learner."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import field, replace
from functools import partial
from math import inf
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd
lazy from gymnasium import Env

from rulenet.checks import (
    Count,
    NotLearnedError,
    Parameters,
    Seed,
    Within,
    checked,
    checked_mask,
    unknown,
)
from rulenet.compaction.cut import cut_down
from rulenet.compaction.situations import situations
from rulenet.conditions.base import NOBODY
from rulenet.learner import saving, voting
from rulenet.learner.engine import Engine
from rulenet.learner.player import EXPLOIT, EXPLORE, Player, mean_return, play
from rulenet.learner.recipe import Recipe, Settings
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import Depth, PopulationSize
from rulenet.learner.stopping import Stop, Stopping
from rulenet.ruleset.model import Model
from rulenet.ruleset.ruleset import RuleSet
from rulenet.schema.features import Bits
from rulenet.schema.schema import Schema
from rulenet.storage import file, parts
from rulenet.tasks.base import External, Indices, Task
from rulenet.tasks.catalogue import as_task
lazy from rulenet.schema.spaces import Spaces
lazy from rulenet.tasks.gym.environment import MAX_STEPS

Interval = Annotated[int, Within(1, 10**15)]


class Learner(Parameters, Model):
    """A learning classifier system.

    A subclass lists its parameters as annotated fields, and writes `make_recipe`. All
    that is learned is held by an `Engine`.
    """

    population_size: PopulationSize | None = None
    memory: Depth = 0
    random_state: Seed | None = None

    _engine: Engine | None = field(default=None, init=False)
    _player: Player | None = field(default=None, init=False)  # For a user's own loop.
    _stopped: Stop | None = field(default=None, init=False)

    learns_from = "task"
    presets: ClassVar[dict[str, dict[str, Any]]] = {}  # The settings of each paper.
    # These shape what is learned, and so cannot change once a model has rules.
    _fixed: ClassVar[tuple[str, ...]] = ("memory",)

    @classmethod
    def preset(cls, name: str, /, **parameters: Any) -> Self:
        """Make a paper's exact system, with these parameters in place of its own."""
        if not cls.presets:
            raise ValueError(f"{cls.__name__} has no presets")
        if checked("name", name, str) not in cls.presets:
            raise unknown(f"{cls.__name__} preset", name, cls.presets)
        return cls(**cls.presets[name]).set_params(**parameters)

    @abstractmethod
    def make_recipe(self, schema: Schema) -> Recipe:
        """Pick the parts and the defaults, from the parameters and a task's shape."""

    def reads_numbers(self) -> bool:
        """Say whether rules can read a task's numbers as they are, and not as bits."""
        return False

    def resolve(self, **defaults: Any) -> Settings:
        """Give the parameters, with these `defaults` for those that are None."""
        given = self.get_params().items()
        return Settings(**{n: defaults.get(n) if v is None else v for n, v in given})

    def learn(
        self,
        task: Task | Env[Any, Any],
        trials: int | None = None,
        *,
        callback: Callable[[Self], bool | None] | None = None,
        every: int = 1000,
    ) -> Self:
        """Run `trials` more explore trials, each followed by an exploit trial.

        Without `trials` it goes on until the task is solved or learning has levelled
        off, and `stopped_` says which.

        `callback(model)` is called after every `every` of them and after the last.
        It stops learning by returning True.
        """
        trials = None if trials is None else checked("trials", trials, Count)
        every = checked("every", every, Interval)
        if not (callback is None or callable(callback)):
            raise TypeError(f"callback must be callable, not {callback!r}")
        task = self._view(task)
        run: Any = play if isinstance(task, External) else Engine.run
        self.reset()
        engine = self._engine or self._begin(task.schema, task)
        engine.adopt(task)
        state, self._stopped = engine.state, None
        stopping = Stopping(task, engine, partial(self.evaluate, task))
        start, end = state.trials, inf if trials is None else state.trials + trials
        while state.trials < end and not self._stopped:
            look = stopping.next_look if trials is None else end
            call = state.trials + every - (state.trials - start) % every
            run(engine, task, min(look, call) if callback else look)
            if trials is None and state.trials == look:
                self._stopped = stopping.look()
            is_due = state.trials in (call, end) or self._stopped
            if callback and is_due and callback(self):
                self._stopped = self._stopped or "callback"
        return self

    def evaluate(self, task: Task | Env[Any, Any]) -> float:
        """Measure greedy play on a task, changing nothing."""
        task = self._view(task).at(self.trials_)
        engine = self._engine or self._new_engine(task.schema)
        with engine.aside():
            if isinstance(task, External):
                return mean_return(engine, task)  # type: ignore[arg-type]
            if engine.has_memory:
                return engine.score_in_steps(task)
        if task.schema.is_function:
            unit = task.schema.unit
            return task.score(lambda inputs: engine.decide(inputs, 1)[1][:, 0] * unit)
        return task.score(lambda inputs: engine.decide(inputs)[0])

    def act(self, observation: Any, *, action_mask: Any = None) -> Any:
        """Give the greedy action for an observation, or for each row of a 2-D array.

        `action_mask` has a 1 for each action that is allowed, as Gymnasium gives it.
        With memory each call is one step of an episode, until `reset`.
        """
        engine = self.engine_
        if action_mask is not None:
            with engine.masked(self._mask(action_mask)):
                return self.act(observation)
        schema = engine.state.schema
        if engine.has_memory:
            return schema.actions[self._step(observation)]
        inputs, is_batch = schema.read(observation)
        actions = engine.decide(inputs)[0]
        return schema.action_values[actions] if is_batch else schema.actions[actions[0]]

    def action_values(self, observation: Any) -> NDArray[np.float64]:
        """Give the reward expected of each action, in the order of the task's."""
        schema = self.schema_
        with self._shown(observation) as (inputs, is_batch):
            values = self.engine_.decide(inputs, len(schema.actions))[1] * schema.unit
        return values if is_batch else values[0]

    def match(self, observation: Any) -> Indices:
        """Give, for each of `rules()`, the number of the action it advocates, or -1."""
        with self._shown(observation) as (inputs, is_batch):
            actions = self.engine_.poll(inputs)
        return actions if is_batch else actions[0]

    def declare(self, observations: Any, actions: Any) -> Self:
        """Say what `choose` will be given, and what it may give back.

        `observations` is a Gymnasium space or else a count of values, a range, a pair
        (low, high) for a real number, or a list or dict of those. `actions` is a
        Discrete space, a count, or a list of numbers or names.
        """
        spaces = Spaces.of(observations, actions)
        if self._engine:
            spaces.check(self.schema_.present, "this declaration")
        else:
            schema = spaces.schema(np.empty((0, len(spaces.slots))), MAX_STEPS)
            self._begin(self._suited(schema))
        return self

    def choose(
        self, observation: Any, *, explore: bool = True, action_mask: Any = None
    ) -> Any:
        """Choose an action in order to learn from it: `reward` must come next.

        With `explore=False` it is the best that the model knows. `action_mask` is as
        in `act`: give it to `reward` too, which looks ahead.
        """
        if self._engine is None:
            raise RuntimeError("call declare(observations, actions) before choose")
        mode = EXPLORE if checked("explore", explore, bool) else EXPLOIT
        player = self._player = self._player or Player(self._engine)
        if player.action != NOBODY:
            raise RuntimeError(
                "call reward for the last action before you choose another, "
                "or reset to give up the episode"
            )
        player.mode, player.allowed = mode, self._mask(action_mask)
        action = (player.choose if player.is_under_way else player.begin)(observation)
        return player.schema.actions[action]

    def reward(
        self,
        reward: float,
        observation: Any = None,
        *,
        terminated: bool = False,
        truncated: bool = False,
        action_mask: Any = None,
    ) -> None:
        """Give the reward for the chosen action, and the observation that it led to.

        After `terminated` nothing more is expected, and only ACS and ACS2 need an
        observation. `truncated` ends an episode that could have gone on. Either
        completes a trial.
        """
        if (player := self._player) is None or player.action == NOBODY:
            raise RuntimeError("call choose(observation) before reward")
        is_over = checked("terminated", terminated, bool)
        is_last = checked("truncated", truncated, bool) or is_over
        if observation is None and not is_over:
            raise ValueError("give reward the next observation, or terminated=True")
        if observation is None and player.engine.recipe.anticipates:
            raise ValueError(
                f"{type(self).__name__} learns what each action leads to: give reward "
                "the next observation, even with terminated=True"
            )
        player.allowed = self._mask(action_mask, is_last)
        player.proceed(reward, observation, is_over, is_last, False)
        if is_last:
            player.record()

    def reset(self) -> None:
        """Begin a new episode, after learning from any steps that still wait."""
        if self._player and self._player.waits:
            self._player.pause()
        self._leave_episode()

    @property
    def has_learned(self) -> bool:
        return self._engine is not None

    @property
    def engine_(self) -> Engine:
        """The state and the compiled agent, for tools that work on encoded inputs."""
        if self._engine is None:
            raise NotLearnedError("the model has no rules yet: call learn or set_rules")
        _ = self._engine.recipe  # The state follows a change of parameters.
        return self._engine

    @property
    def recipe_(self) -> dict[str, Any]:
        """The parts and settings that really run, with each default worked out."""
        recipe = self.engine_.recipe
        return {n: v for n, v in vars(recipe.settings).items() if n not in recipe.idle}

    @property
    def schema_(self) -> Schema:
        """The inputs and actions that the model has learned with."""
        return self.engine_.state.schema

    @property
    def stopped_(self) -> Stop | None:
        """Why the last `learn` stopped, unless it ran the trials that it was given."""
        return self._stopped

    @property
    def trials_(self) -> int:
        """The number of trials so far."""
        return self._engine.state.trials if self._engine else 0

    @property
    def history_(self) -> pd.DataFrame:
        """The learning curve: means over exploit trials, and a census of the rules."""
        return pd.DataFrame(self.engine_.curve())

    def summary(self) -> dict[str, float]:
        """Give the last row of `history_`, or nothing before the first trial."""
        curve = self.engine_.curve() if self.trials_ else {}
        return {name: column[-1].item() for name, column in curve.items()}

    def rules(self, *, text: bool = True) -> pd.DataFrame:
        """List the distinct rules, those whose copies predict most reward first.

        The `text` column words each rule, which takes a while for many networks.
        """
        engine = self.engine_
        return engine.rulebook().table(engine.recipe.conditions, engine.state, text)

    def rule_set(self) -> RuleSet:
        """Give the greedy policy as plain data, which can be exported."""
        recipe, state = self.engine_.recipe, self.engine_.state
        if recipe.votes is None:
            raise ValueError(f"the recipe of {type(self).__name__} has no `votes`")
        return voting.rule_set(recipe.conditions, state, recipe.votes(state))

    def set_rules(self, rules: Any, task: Task | Env[Any, Any] | None = None) -> Self:
        """Replace the population with a table like `rules()`.

        Statistics are optional. A model that has not learned takes its inputs and
        actions from `task` or, failing that, from the rules.
        """
        table = pd.DataFrame(rules)
        blank = self.make_recipe(Schema.of_bits(1)).conditions
        if lacking := [c for c in blank.written_columns if c not in table.columns]:
            raise ValueError(f"rules need the column {lacking[0]!r}")
        if not all(isinstance(condition, str) for condition in table["condition"]):
            raise ValueError("each condition must be text; read files with dtype=str")
        if task is not None:
            schema = (task := self._view(task)).schema
        else:
            schema = self.schema_ if self._engine else blank.schema_of(table)
        engine = self._engine or self._new_engine(
            schema, None, self._depth(table, schema)
        )
        schema = schema.remembering(engine.state.schema.memory)
        conditions = engine.make_recipe(schema).conditions
        engine.write(Rulebook.parse(table, conditions, engine.state.statistics))
        self._engine = engine
        self._leave_episode()
        if task is not None:
            engine.adopt(task)
        return self

    def cut(self, task: Task | Env[Any, Any] | None = None) -> Self:
        """Give a copy with only the few rules that keep the model's greedy actions.

        Where `task` has real observations, more go as long as its score is no lower.
        """
        if len(self.schema_.actions) == 1 or self.engine_.recipe.memory:
            raise ValueError("cut needs a choice of actions, and no memory_nodes")
        task = None if task is None else self._view(task).at(self.trials_)
        model = deepcopy(self)
        if not len(model.engine_.state.slots):
            return model
        model = cut_down(model, situations(model, task), task)
        model.reset()
        model.engine_.state.forget_observations()
        model.engine_.restart()
        return model

    def describe(self, top: int = 10) -> str:
        """Say in words what the first `top` of `rules()` do.

        In a maze, rules that the model follows go before those that value other moves.
        """
        top, engine = checked("top", top, Count), self.engine_
        state, book = engine.state, engine.rulebook()
        heading = (
            f"{self!r} after {state.trials:,} trials: {len(book.genomes):,} distinct "
            f"rules, {book.numerosity.sum():,} with copies"
        )
        rows = engine.followed_first(book)[:top]
        return f"{heading}\n{book.text(engine.recipe.conditions, state, rows)}"

    def wiring(self, rule: int = 0) -> Any:
        """Give the network in a row of `rules()`, for `plot_wiring`."""
        engine = self.engine_
        genomes = engine.rulebook().genomes
        if checked("rule", rule, Count) >= len(genomes):
            raise ValueError(f"there is no rule {rule}: the model has {len(genomes):,}")
        return engine.recipe.conditions.wiring(genomes[rule], engine.state.examples)

    def save(self, path: file.PathLike, *, observations: bool = True) -> None:
        """Write the model for `rulenet.load`.

        Without `observations` the file holds none of those that the model has kept. It
        acts the same, but goes on learning with an empty replay.
        """
        file.write(path, self.to_contents(observations=observations))

    def to_contents(self, *, observations: bool = True) -> file.Contents:
        """Give what a model file holds."""
        self._check_together()  # Or the file would not open.
        parameters = {name: parts.to_json(v) for name, v in self.get_params().items()}
        header = {"model": self.saved_name, "parameters": parameters}
        if self._engine is None:
            return file.Contents(header, {})
        state = self._player.settled_state() if self._player else self.engine_.state
        arrays = state.to_arrays(checked("observations", observations, bool))
        return file.Contents(header | saving.header_of(state), arrays)

    @classmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        saved = contents.header["parameters"].items()
        model = cls(**{name: parts.from_json(value) for name, value in saved})
        if contents.arrays:
            model._engine = saving.restored(contents, model._new_engine)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_contents, (self.to_contents(),)

    def __setattr__(self, name: str, value: Any) -> None:
        is_new_seed = name == "random_state" and value != self.random_state
        super().__setattr__(name, value)
        if name[0] != "_" and (engine := self._engine):
            engine.change_recipe(self._recipe_maker(engine.state.limit))
            if is_new_seed:
                engine.state.seed(self.random_state)

    def _checked(self, name: str, value: Any) -> Any:
        if isinstance(value, str):  # As a command gives a user's part.
            value = parts.from_text(value)
        value = super()._checked(name, value)
        if self._engine is None:
            return value
        limit = self._engine.state.limit
        if name == "population_size" and value not in (None, limit):
            raise ValueError(
                f"population_size is {limit:,} and cannot change once a model "
                "has rules; give them to a new model with set_rules"
            )
        if name in self._fixed and value != getattr(self, name):
            raise ValueError(f"{name} cannot change once a model has rules")
        return value

    def _recipe_maker(self, limit: int | None) -> Callable[[Schema], Recipe]:
        """Take a snapshot of the parameters, with the population's size if known."""
        snapshot = object.__new__(type(self))
        vars(snapshot).update(vars(self), _engine=None, _player=None)
        vars(snapshot)["population_size"] = limit or self.population_size

        def make_recipe(schema: Schema) -> Recipe:
            snapshot._check_together()
            return snapshot.make_recipe(schema)

        return make_recipe

    def _new_engine(
        self, schema: Schema, limit: int | None = None, depth: int = 0
    ) -> Engine:
        """`depth` is that of a memory whose depth is learned, and not set."""
        depth = self.memory if isinstance(self.memory, int) else depth
        engine = Engine(self._recipe_maker(limit), schema.remembering(depth))
        engine.make_recipe = self._recipe_maker(engine.state.limit)
        return engine

    def _depth(self, rules: pd.DataFrame, schema: Schema) -> int:
        """Tell from their width how far back rules see, if the model is to find out."""
        if isinstance(self.memory, int) or not (len(rules) and schema.is_multi_step):
            return 0
        first, conditions = rules.iloc[0], self.make_recipe(schema).conditions
        past = (
            conditions.shape_of(first["condition"], first["action"])[0] - schema.width
        )
        return max(0, past // (schema.remembering(1).width - schema.width))

    def _begin(self, schema: Schema, task: Task | None = None) -> Engine:
        engine = self._new_engine(schema)
        engine.start(populate=True)
        if task and not isinstance(task, External):
            engine.adopt(task)
            engine.world(task, 0)  # If the task fails, the model stays new.
        self._engine = engine
        return engine

    def _suited(self, schema: Schema) -> Schema:
        """Say how a new model reads a task's inputs."""
        needs_bits = schema.is_numeric and not self.reads_numbers()
        return replace(schema, is_numeric=False) if needs_bits else schema

    def _view(self, task: Any) -> Task:
        """Give a task as this model sees it."""
        if self._engine is None:
            task = as_task(task)
            return task.seen_through(self._suited(task.schema))
        if self._engine.task is not None and task is self._engine.task:
            return self._engine.task
        return as_task(task).seen_through(self.schema_.present)

    def _mask(self, mask: Any, has_ended: bool = False) -> NDArray[np.bool_] | None:
        return checked_mask(mask, len(self.schema_.actions), has_ended)

    def _leave_episode(self) -> None:
        if self._player and self._player.is_under_way:
            self.engine_.restart()  # The agent must forget the unfinished episode.
        if self._engine:
            self._engine.leave_episode()
        self._player = None

    def _step(self, observation: Any) -> int:
        if self._player and self._player.is_under_way:
            raise RuntimeError(
                "the model's memory holds the episode that choose began: "
                "finish it, or call reset"
            )
        return self.engine_.step(observation)

    @contextmanager
    def _shown(self, observation: Any) -> Iterator[tuple[Bits, bool]]:
        """Give what `act` would show rules, and whether it is a batch. Take no step."""
        engine = self.engine_
        inputs, is_batch = engine.state.schema.present.read(observation)
        with engine.aside():
            if engine.has_memory:
                self._step(observation)
                inputs = engine.shown(inputs)
            yield inputs, is_batch
