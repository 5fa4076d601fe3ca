"""Between trials: where rules miss the replay, grow new ones and keep the better."""

from collections.abc import Sequence

import numpy as np

from rulenet.conditions.network.growing import GrownNetworks
from rulenet.core import loop
from rulenet.core.loop import Floats
from rulenet.learner.state import State
from rulenet.systems.growth.agent import CHECK, GrowingAgent, has_grown
from rulenet.systems.growth.splitting import GrownRule, NicheSplitter, SingleSteps
from rulenet.tasks.base import Indices

# At these counts of steps, rules that make no mistake may still give way to shorter.
TIDYING = 4**5, 4**6, 4**7, 4**8
STEPS_TO_ENTRY = 4  # Rules give way only to a replay that could have taught as much.
EFFORT = 1500  # For each step of the replay. A full one takes up to a second.
FEWEST_ROWS = 256  # A smaller table is repeated, or no rule would be worth its price.
WINDOW = CHECK // 2  # The latest so many steps are compared with the oldest.
SURPRISE = 0.15  # A rise in the share of gross misses that means another task.


def review_steps(conditions: GrownNetworks, state: State, agent: GrowingAgent) -> bool:
    """Replace the rules if better ones can be grown, and say whether they were."""
    count, capacity = int(agent.replay.steps[0]), len(agent.replay.actions)
    if not count:
        return False
    oldest = max(0, count - capacity)
    ends = np.r_[oldest : oldest + WINDOW, count - WINDOW : count]
    is_surprised = count > CHECK and _is_surprised(*_judged(agent, state, ends))
    is_due = has_grown(count) if count < capacity else count % (capacity // 2) == 0
    if not (is_due or is_surprised):
        return False
    numbers = np.arange(oldest, count)
    if not (state.schema.is_plain or state.schema.has_quantities):
        numbers = numbers[_table_rows(_steps(agent, state, numbers))]
    steps, misses = _judged(agent, state, numbers)
    genomes = state.arrays["genomes"][state.slots]
    sizes = [conditions.rule(genome)[0].entries for genome in genomes]
    error = float(np.square(misses).sum())
    if sizes and not (error or count in TIDYING):
        return False
    if STEPS_TO_ENTRY * max(sizes, default=0) > count:
        return False
    effort = EFFORT * max(count - oldest, CHECK)
    generator = np.random.default_rng(state.arrays["rng"])
    rules = NicheSplitter(state.limit, conditions.room, generator, effort).rules(steps)
    if is_surprised:
        latest = _steps(agent, state, ends)
        if _is_surprised(latest, latest.payoffs - _expected(rules, latest)):
            agent.replay.steps[0] = 0  # No rules fit both the old steps and the new.
            return False
    new_error = sum(rule.squared_error for rule in rules)
    new_size = sum(rule.network.entries for rule in rules)
    if sizes and (new_error, new_size) >= (error, sum(sizes)):
        return False
    _install(rules, conditions, state)
    return True


def _install(
    rules: Sequence[GrownRule], conditions: GrownNetworks, state: State
) -> None:
    """Make these rules the population."""
    arrays = state.arrays
    genomes = [r.network.to_genome(r.action, conditions.words) for r in rules]
    arrays["genomes"][state.slots] = arrays["numerosity"][:] = 0
    for slot, (rule, genome) in enumerate(zip(rules, genomes, strict=True)):
        arrays["genomes"][slot], arrays["numerosity"][slot] = genome, 1
        arrays["prediction"][slot], arrays["error"][slot] = rule.prediction, rule.error


def _steps(agent: GrowingAgent, state: State, numbers: Indices) -> SingleSteps:
    replay, width = agent.replay, state.schema.width
    rows = numbers % len(replay.actions)
    inputs = np.unpackbits(replay.inputs[rows], axis=1, count=width, bitorder="little")
    return SingleSteps(
        inputs, replay.actions[rows].astype(np.int64), replay.payoffs[rows]
    )


def _table_rows(steps: SingleSteps) -> Indices:
    """Pick each step about as often as the table that it was drawn from holds it.

    To draw a row again is no new evidence, and would have rules learn its noise.
    """
    parts = (part.reshape(len(part), -1).view(np.uint8) for part in steps[1:])
    keys = np.hstack([np.packbits(steps.inputs, axis=1), *parts])
    whole = keys.view(f"V{keys.shape[1]}")
    _, rows, counts = np.unique(whole, return_index=True, return_counts=True)
    rows = np.repeat(rows, np.maximum(1, counts // int(np.median(counts))))
    return np.tile(rows, -(-min(FEWEST_ROWS, len(keys)) // len(rows)))


def _judged(
    agent: GrowingAgent, state: State, numbers: Indices
) -> tuple[SingleSteps, Floats]:
    """Give some steps, and how far the present rules miss each payoff."""
    steps, rows = _steps(agent, state, numbers), np.arange(len(numbers))
    values = np.empty((len(rows), len(state.schema.actions)))
    loop.decide(agent, steps.inputs, np.empty_like(rows), values)
    return steps, steps.payoffs - values[rows, steps.actions]


def _expected(rules: Sequence[GrownRule], steps: SingleSteps) -> Floats:
    expected = np.zeros(len(steps.payoffs))
    for rule in rules:
        matches = rule.network.holds(steps.inputs) & (steps.actions == rule.action)
        expected[matches] = rule.prediction
    return expected


def _is_surprised(steps: SingleSteps, misses: Floats) -> bool:
    is_gross = abs(misses) > np.ptp(steps.payoffs) / 2
    return bool(is_gross[WINDOW:].mean() > is_gross[:WINDOW].mean() + SURPRISE)
