"""The search, as rounds that each try to beat the champion.

A round races mutants of the champion, tunes the winner, races its simplifications, and
lets the best of those duel with the champion. A rehearsal is several rounds in the
simulator, which cost no steps. What it finds must then win a real duel too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rulenet.estimators.policy.contests import (
    Contest,
    Games,
    Outcomes,
    Referee,
)
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList, Floats
from rulenet.estimators.policy.mutation import Mutator
from rulenet.estimators.policy.regions import Habitat, spread_of
from rulenet.estimators.policy.simplifying import distinct, rounded, simplifications
from rulenet.estimators.policy.tuning import Neighbourhood, tune

FIRST_RIVALS, FIRST_HORIZON = 48, 200
# The best of them may play again, if about so many steps make 3 to 6 episodes.
FINALISTS, FINALIST_STEPS = 6, 580
MUTANTS, SIMULATED_MUTANTS = 32, 96
SHORT_HORIZON = 280
# As the search goes on, gains get smaller and take more episodes to see. So each
# candidate, and each side of a duel, gets these shares of all steps so far.
CANDIDATE_SHARE, DUEL_SHARE = 1 / 4000, 1 / 50
RATIO = 4  # One in so many mutants goes on to a race's next stage.
FINAL = 4  # Times a candidate's episodes, in the race of the simplifications.
LEAST_DUEL = 16  # Episodes.
PROOF = 40  # Perfect episodes, after which a task counts as solved.
# In the simulator a candidate gets about so many steps, in 1 to 6 episodes, and each
# side of a duel gets so many times as much.
SIMULATED_STEPS, SIMULATED_DUEL = 600, 40
DENSE_WIDTH = 4  # With more inputs, a rehearsal saves time: only mutation adds terms.
DOUBLING = 100_000  # Real steps, after which a candidate there gets twice as many.
# Standard errors by which the champion must lead the draft, to be tuned in its place.
SURE_LEAD = 4
LEAST_SCALE = 0.1  # Of an input, as a share of its spread under random policies.
MAX_STATES = 1024


class Plan(NamedTuple):
    """How a round goes about it."""

    mutates: bool
    adds_terms: bool  # If not, tuning leaves out the inputs that a rule does not use.
    step_size: float
    is_hasty: bool = False  # Whether only the duel plays past `SHORT_HORIZON`.
    max_dimension: float = np.inf  # With more numbers than this, nothing is tuned.


REAL_PLANS = (
    Plan(mutates=False, adds_terms=True, step_size=0.8, is_hasty=True),
    Plan(mutates=False, adds_terms=True, step_size=0.7, is_hasty=True),
    Plan(mutates=True, adds_terms=False, step_size=0.3, max_dimension=16),
)
SIMULATED_PLANS = (
    Plan(mutates=True, adds_terms=True, step_size=0.5),
    Plan(mutates=True, adds_terms=False, step_size=0.4),
    Plan(mutates=True, adds_terms=True, step_size=0.15),
)


@dataclass(frozen=True)
class Standing:
    """The champion, and what its latest episodes showed."""

    champion: DecisionList
    draft: DecisionList  # The latest result of tuning, neither shortened nor rounded.
    states: Floats
    first_spread: Floats  # Of each input under the first random policies.
    baseline: float = 0.0  # Their return.
    score: float = np.nan  # The champion's mean return.
    length: float = 1.0  # The mean of its episodes.
    too_long: float = np.inf  # Steps, by which a rival has surely lost.
    has_risen: bool = False  # Whether the last duel clearly raised the return.
    flawless: int = 0  # How many of those episodes there were, if all were perfect.

    @classmethod
    def blank(cls, interface: Interface) -> Self:
        weights = np.zeros((interface.outputs, 1 + interface.width))
        weights[:, 0] = interface.middle
        states = np.zeros((1, interface.width))
        blank = DecisionList.of_formulas(weights)
        return cls(blank, blank, states, np.ones(interface.width))

    @classmethod
    def around(
        cls, interface: Interface, policy: DecisionList, states: Floats, length: float
    ) -> Self:
        """Begin from a policy that is meant for these states."""
        states, scale = states[:: len(states) // MAX_STATES + 1], _scale_of(states)
        policy = rounded(policy, Habitat(interface, states, scale))
        return cls(policy, policy, states, scale, length=length)

    @property
    def scale(self) -> Floats:
        """The usual spread of each input. A good policy may hold one nearly still."""
        return np.maximum(spread_of(self.states), LEAST_SCALE * self.first_spread)

    @property
    def is_perfect(self) -> bool:
        return self.flawless > 0

    @property
    def is_solved(self) -> bool:
        return self.flawless >= PROOF

    def after(
        self, champion: DecisionList, results: Outcomes, has_risen: bool = False
    ) -> Self:
        usual_steps = float(np.median(results.steps))
        return replace(
            self,
            champion=champion,
            states=results.states[:MAX_STATES],
            score=float(results.returns.mean()),
            length=float(results.steps.mean()),
            too_long=2.5 * usual_steps if results.only_costs else np.inf,
            has_risen=has_risen,
            flawless=results.returns.size * results.is_perfect,
        )


@dataclass(frozen=True)
class Rounds:
    interface: Interface
    max_rules: int
    max_steps: int
    generator: np.random.Generator

    def survey(self, standing: Standing) -> Contest[Standing]:
        """Play a few random policies, to learn the inputs' scales."""
        habitat = self.habitat(standing)
        drawn = Mutator(habitat, 1, self.generator).fresh(4)
        policies = [rounded(policy, habitat) for policy in drawn]
        results = yield self.referee(standing).games(policies, 1)
        return replace(
            standing,
            champion=policies[results.returns.argmax()],
            states=results.states,
            first_spread=_scale_of(results.states),
            baseline=float(np.median(results.returns)),
            score=float(results.returns.max()),
        )

    def opening(self, standing: Standing) -> Contest[Standing]:
        """Take the best of many random rules, judged on the start of an episode.

        If episodes are short, the best few then play a final.
        """
        habitat = self.habitat(standing)
        drawn = Mutator(habitat, 1, self.generator).fresh(FIRST_RIVALS)
        policies = [rounded(policy, habitat) for policy in drawn]
        policies.insert(0, standing.champion)
        referee = self.referee(standing, FIRST_HORIZON)
        results = yield referee.games(policies, 1)
        standing = replace(standing, first_spread=_scale_of(results.states))
        order = np.argsort(-referee.merits(results)[:, 0], kind="stable")[:FINALISTS]
        best, length = policies[order[0]], results.steps[order].mean()
        episodes = min(int(FINALIST_STEPS / length), 6)
        # Where steps only cost, the goal is an ending, and the simulator needs to
        # have seen dozens of those.
        if episodes > 2 and results.of(order).only_costs:
            results = yield referee.games([policies[i] for i in order], episodes)
            best = policies[order[referee.merits(results).mean(axis=1).argmax()]]
        return standing.after(best, (yield self.referee(standing).games([best], 1)))

    def real(self, standing: Standing, turn: int, steps: int) -> Contest[Standing]:
        """Make a round that begins after so many `steps`. Plans take turns."""
        if standing.is_perfect and not standing.is_solved:
            return self._proof(standing)
        plan = REAL_PLANS[turn % len(REAL_PLANS)]
        return self._round(standing, plan, MUTANTS, *_effort(standing, steps))

    def rehearse(
        self, standing: Standing, play: Callable[[Games], Outcomes], steps: int
    ) -> list[DecisionList]:
        """Give the last two new champions of some simulated rounds, latest first."""
        champions = [standing.champion]
        for plan in SIMULATED_PLANS:
            if self.interface.width > DENSE_WIDTH:
                plan = plan._replace(adds_terms=False)
            episodes = min(max(SIMULATED_STEPS / standing.length, 1), 6)
            more = round(episodes * (1 + steps / DOUBLING))
            effort = SIMULATED_MUTANTS, more, round(SIMULATED_DUEL * episodes)
            standing = hold(self._round(standing, plan, *effort), play)
            champions.append(standing.champion)
            if standing.is_perfect:
                break
        return distinct(champions)[:0:-1][:2]

    def duels(
        self, standing: Standing, challengers: Sequence[DecisionList], steps: int
    ) -> Contest[Standing]:
        """Let each challenger in turn duel with the champion, until one wins."""
        champion, most = standing.champion, _effort(standing, steps)[1]
        referee = self.referee(standing)
        for challenger in challengers:
            duel = referee.duel(champion, challenger, most, is_favourite=True)
            standing = standing.after(*(yield from duel))
            if standing.champion is not champion:
                break
        return standing

    def challenge(
        self, standing: Standing, challengers: list[DecisionList], steps: int
    ) -> Contest[Standing]:
        """Race the challengers, and let the winner duel with the champion."""
        return self._final(standing, challengers, *_effort(standing, steps))

    def _proof(self, standing: Standing) -> Contest[Standing]:
        """Play the champion until it is surely perfect, or has failed once."""
        referee, alone = self.referee(standing), [standing.champion]
        results = yield referee.games(alone, PROOF // 5)
        while results.is_perfect and results.returns.size < PROOF:
            results = results.then((yield referee.games(alone, PROOF // 5)))
        return standing.after(standing.champion, results)

    def _round(
        self, standing: Standing, plan: Plan, mutants: int, episodes: int, duel: int
    ) -> Contest[Standing]:
        horizon = min(standing.too_long, SHORT_HORIZON if plan.is_hasty else np.inf)
        referee = self.referee(standing, horizon)
        if plan.mutates:
            parent, seen = yield from self._mutant(standing, referee, mutants, episodes)
        else:
            parent, seen = yield from _draft_or_champion(standing, referee, episodes)
        habitat = self.habitat(standing, seen)
        around = Neighbourhood(parent, habitat, plan.adds_terms)
        tuned = parent
        if around.dimension <= plan.max_dimension:
            tuned = yield from tune(around, referee, plan.step_size, episodes)
        habitat = self.habitat(standing, (yield referee.games([tuned], 4 * episodes)))
        challengers = simplifications(tuned, habitat)
        if plan.mutates:
            challengers += simplifications(parent, habitat)[:1]
        else:
            standing = replace(standing, draft=tuned)
        return (yield from self._final(standing, challengers, FINAL * episodes, duel))

    def _mutant(
        self, standing: Standing, referee: Referee, count: int, episodes: int
    ) -> Contest[tuple[DecisionList, Outcomes | None]]:
        mutation = Mutator(self.habitat(standing), self.max_rules, self.generator)
        rivals = [standing.champion, *mutation.mutants(standing.champion, count - 1)]
        return (yield from referee.race(rivals, -(-episodes // 2), RATIO))

    def _final(
        self,
        standing: Standing,
        challengers: list[DecisionList],
        episodes: int,
        duel: int,
    ) -> Contest[Standing]:
        referee, champion = self.referee(standing), standing.champion
        if not (challengers := distinct([champion, *challengers])[1:]):
            return replace(standing, has_risen=False)
        challenger = challengers[0]
        if len(challengers) > 1:
            challenger, _ = yield from referee.race(challengers, episodes, 2)
        return standing.after(*(yield from referee.duel(champion, challenger, duel)))

    def habitat(self, standing: Standing, more: Outcomes | None = None) -> Habitat:
        """Go by the champion's states, and as many of `more` if there are any."""
        states = standing.states
        if more is not None:
            states = np.r_[states, more.states[:MAX_STATES]]
        return Habitat(self.interface, states, replace(standing, states=states).scale)

    def referee(self, standing: Standing, horizon: float = np.inf) -> Referee:
        steps = int(min(horizon, self.max_steps))
        return Referee(self.generator, standing.scale, standing.baseline, steps)


def hold[Winner](contest: Contest[Winner], play: Callable[[Games], Outcomes]) -> Winner:
    """Run a contest to its end."""
    try:
        games = next(contest)
        while True:
            games = contest.send(play(games))
    except StopIteration as end:
        return end.value


def _draft_or_champion(
    standing: Standing, referee: Referee, episodes: int
) -> Contest[tuple[DecisionList, Outcomes | None]]:
    """Go on tuning the draft unless it is clearly worse: it may be crossing a valley.

    The first draft is all zeros, from where no action has a head start.
    """
    if not standing.draft.weights[:, :, 1:].any():
        return standing.draft, None
    pair = standing.draft, standing.champion
    results = yield referee.games(pair, 6 * episodes)
    lead = np.diff(results.returns, axis=0)[0]
    winner = int(lead.mean() > SURE_LEAD * lead.std() / np.sqrt(len(lead)))
    return pair[winner], results.of([winner])


def _scale_of(states: Floats) -> Floats:
    spread = spread_of(states)
    return np.where(spread > 1e-30, spread, 1.0)


def _effort(standing: Standing, steps: int) -> tuple[int, int]:
    """Give the episodes for a candidate, and the most for a duel."""
    episodes = steps / standing.length
    return (
        max(1, round(CANDIDATE_SHARE * episodes)),
        max(LEAST_DUEL, round(DUEL_SHARE * episodes)),
    )
