"""The one place where a system picks its parts and defaults for a task."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from rulenet.conditions.base import Representation
from rulenet.core.loop import Agent, Memory
from rulenet.core.population import Population
from rulenet.learner.rulebook import Rulebook
from rulenet.learner.state import Saved, State, Statistic
from rulenet.learner.voting import Votes
from rulenet.tasks.base import Indices

# A learner's parameters, with its defaults in place of None.
Settings = SimpleNamespace


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What a learner's parameters come to on a task. It holds nothing that is learned.

    Attributes:
        settings: From `Learner.resolve`. Its `population_size` must be a number.
        conditions: The kind of rule.
        statistics: What is learned about each rule: the columns of `rules()`.
        agent: Puts the compiled parts together, around the arrays of a state.
        votes: Says how rules vote, for `rule_set`.
        saved: The other arrays that the parts learn, as each declares them.
        check: Refuses a file whose arrays are each sound, but do not fit together.
        idle: The settings that play no part, and so are left out of `recipe_`.
        census: The columns of `history_` that the agent's `census` writes.
        shares_slots: Whether the copies of a rule make one macroclassifier.
        anticipates: Whether it must be told what an episode's last action led to.
        tests_first: Whether an exploit trial of one step is asked the input that is
            learned next. That suits rules that are slow to match, if it changes none.
        memory: Makes a memory of the system's own, in place of the `memory` window.
        begin: Writes into a blank state what learning starts from.
        review: Runs in Python, once the agent has set `state.review_due[0]`: after
            that trial or, in an environment, that step. It returns True if the agent
            must be built again. Its random numbers must come from the state.
        warm_up: Compiles what `review` will need, which another process can do ahead.
        hand_over: Gives a new agent what an old one has yet to learn from, when the
            parameters change amid an episode.
        waits: Says whether an agent has steps that it has yet to learn from.
        complete: Fills in, or refuses, the rules that `set_rules` was given.
        advocacy: Gives the action that users see for each rule, where that is not
            the one in its genome.
    """

    settings: Settings
    conditions: Representation
    statistics: dict[str, Statistic]
    agent: Callable[[Population, State], Agent]
    votes: Callable[[State], Votes] | None = None
    saved: dict[str, Saved] = field(default_factory=dict)
    check: Callable[[State], None] | None = None
    idle: Collection[str] = ()
    census: tuple[str, ...] = ()
    shares_slots: bool = True
    anticipates: bool = False
    tests_first: bool = False
    memory: Callable[[Any, State], Memory] | None = None
    begin: Callable[[State], None] | None = None
    review: Callable[[State, Any], bool] | None = None
    warm_up: Callable[[], None] | None = None
    hand_over: Callable[[Any, Any], None] | None = None
    waits: Callable[[Any], bool] | None = None
    complete: Callable[[Rulebook], None] | None = None
    advocacy: Callable[[Rulebook], Indices] | None = None
