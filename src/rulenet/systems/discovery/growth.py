"""Growing a tree past what the evidence bears, and pruning it back to that."""

import math
from typing import NamedTuple

import numpy as np

from rulenet.compiled.jit import compiled, inlined, kernel
from rulenet.compiled.pinning import pinned
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.core.prediction_array import TINY
from rulenet.schema.features import Bits
from rulenet.systems.discovery.evidence import FIGURES, RESOLUTION, NodeSteps
from rulenet.systems.discovery.replay import Steps
from rulenet.systems.discovery.search import Merits, SplitSearch
from rulenet.systems.discovery.tree import ROOT, Tree
from rulenet.tasks.base import Indices

FEWEST_STEPS = 6  # That a node is split with.
LOOK_AHEAD = 12  # Splits in a row without a reason, where a node is still far off:
FAR_OFF = 0.25  # where it has this share of the root's variance.
PAST_BAR = 20.0  # So that a task that needs no memory gets none by chance.
START, END, OLD, IDLE = LEDGER = range(4)


class InputFacts(NamedTuple):
    """What growth needs to know of the inputs."""

    lowest: Bits
    ages: Indices  # How many steps back each lies.
    candidates: int  # Thresholds to try on each.


class Grown(NamedTuple):
    tree: Tree
    squares: float  # The sum of its leaves' squared errors.


@compiled
class Splitter(NamedTuple):
    search: SplitSearch
    bar: float  # The evidence that a test needs, where two actions' payoffs vary.
    look_ahead: int
    old: Tree  # Its tests are kept, and its leaves are grown on.
    tree: Tree
    # For each node: its stretch of rows, its old node, and the idle splits above it.
    ledger: Indices
    worth: Floats  # The evidence for a node's test, less the bar.
    squares: Floats
    savings: Floats  # The squared error that a node's subtree saves.
    spare: Indices  # Room for rows as a tree grows, and for nodes as it is pruned.

    def split(self, node: int, first: int) -> bool:
        """Give a node a test and children from `first` on, unless it is accurate."""
        search, entry = self.search, self.ledger[node]
        start, end, old = entry[START], entry[END], entry[OLD]
        groups, self.squares[node] = search.sample.survey(start, end)
        self.tree.children[node] = 0
        if not groups or end - start < FEWEST_STEPS or first + 2 > len(self.worth):
            return False
        bar = _bar(self.bar, groups)
        variance = self.squares[node] / (end - start)
        if self.old.children[old]:
            column, threshold = self.old.columns[old], self.old.thresholds[old]
            has_reason = True
        else:
            is_far_off = variance > FAR_OFF * self.squares[0] / self.ledger[0, END]
            if entry[IDLE] > self.look_ahead * is_far_off:
                return False
            column, threshold, has_reason = search.find(
                start, end, groups, variance, bar
            )
            if column == NOBODY:
                return False
        evidence = search.sample.evidence(groups, column, threshold)
        middle, threshold = self.divide(start, end, column, threshold)
        if not start < middle < end:  # The steps that it told apart are gone.
            return False
        self.worth[node] = evidence - bar - search.past_bar * (column >= search.present)
        self.tree.columns[node], self.tree.thresholds[node] = column, threshold
        self.tree.children[node] = first
        for side in range(2):
            child = self.ledger[first + side]
            child[START], child[END] = (middle, end) if side else (start, middle)
            child[OLD] = (
                self.old.children[old] + side if self.old.children[old] else old
            )
            child[IDLE] = 0 if has_reason else entry[IDLE] + 1
        return True

    def judge(self, node: int) -> None:
        """Give a subtree the error it saves, or 0 if its tests are not worth it."""
        worth, squares, savings = self.worth, self.squares, self.savings
        first, total, savings[node] = self.tree.children[node], 0.0, 0.0
        if first:
            total = max(0.0, worth[node] + worth[first] + worth[first + 1])
        if total:
            own = max(squares[node] - squares[first] - squares[first + 1], TINY)
            savings[node] = own + savings[first] + savings[first + 1]
        worth[node] = total

    def divide(
        self, start: int, end: int, column: int, threshold: float
    ) -> tuple[int, float]:
        """Put the rows that pass last. Give where they start, and a tidy threshold."""
        rows, inputs = self.search.sample.rows, self.search.sample.steps.inputs
        middle, count, below, above = start, 0, -math.inf, math.inf
        for position in range(start, end):
            row = rows[middle] = self.spare[count] = rows[position]
            passes = inputs[row, column] > threshold
            middle, count = middle + 1 - passes, count + passes
        for position in range(start, middle):
            below = max(below, float(inputs[rows[position], column]))
        for position in range(count):
            row = rows[middle + position] = self.spare[position]
            above = min(above, float(inputs[row, column]))
        return middle, _round_between(below, above) if start < middle < end else 0.0


@inlined
def _bar(bar_for_two: float, groups: int) -> float:
    return bar_for_two + 1.6 * (groups - 2)  # About how the quantiles of χ² rise.


@inlined
def _round_between(below: float, above: float) -> float:
    """Give a number of few digits near the middle of two."""
    places = np.ceil(-math.log10((above - below) / 2))
    scale, middle = 10.0 ** abs(places), (below + above) / 2
    tidy = (
        np.rint(middle * scale) / scale
        if places > 0
        else np.rint(middle / scale) * scale
    )
    return tidy if below <= tidy < above else below


@kernel
def _grow(splitter: Splitter) -> int:
    """Split nodes while any can be, and give the number of nodes."""
    node, size = 0, 1
    while node < size:
        size += 2 * splitter.split(node, size)
        node += 1
    for node in range(size - 1, -1, -1):
        splitter.judge(node)
    return size


@kernel
def _prune(splitter: Splitter, least: float) -> tuple[int, float]:
    """Keep the subtrees that save over `least`. Give the nodes and their errors."""
    tree, sources = splitter.tree, splitter.spare
    node, size, total, sources[0] = 0, 1, 0.0, 0
    while node < size:  # A node only moves forward, over those that are done with.
        source = sources[node]
        if splitter.savings[source] > least:
            tree.columns[node] = tree.columns[source]
            tree.thresholds[node] = tree.thresholds[source]
            sources[size] = tree.children[source]
            sources[size + 1] = tree.children[source] + 1
            tree.children[node], size = size, size + 2
        else:
            tree.columns[node] = tree.thresholds[node] = tree.children[node] = 0
            total += splitter.squares[source]
        node += 1
    return size, total


class Grower:
    """Grows trees on some rows of a replay, which are sorted by action.

    All grow in the same arrays, which take longer to make than a small tree does.
    `aim_at` must come before the first.

    Args:
        old_nodes: The size of the last review's tree. There is room for two more nodes
            for every three rows, which no tree that is grown or guessed goes past.
    """

    def __init__(
        self,
        steps: Steps,
        rows: Indices,
        inputs: InputFacts,
        actions: int,
        rng: Rng,
        old_nodes: int = 1,
        look_ahead: int = LOOK_AHEAD,
    ) -> None:
        (lowest, ages, count), self.rows = inputs, rows
        width, self.present = len(ages), ages.tolist().count(0)
        # An idle test passes with a chance that falls as the steps grow, as with BIC.
        tests = self.present * min(count, 2)
        bar = 2 * math.log(tests) + max(4.0, math.log(len(rows)) - 2)
        self.test_price = _bar(bar, actions)
        self.past_bar = 2 * math.log(width / self.present) + PAST_BAR
        room = 2 * len(rows) // 3 + old_nodes
        self.sample = NodeSteps(
            steps,
            np.empty(len(steps.actions)),
            rows.astype(np.uint32),  # Unsigned indices need no test for wrapping.
            np.zeros(1),
            np.empty((actions, len(FIGURES))),
        )
        self.merits = Merits.empty(room, width)
        search = SplitSearch(
            self.sample,
            self.merits,
            rng,
            lowest,
            ages,
            self.present,
            self.past_bar,
            np.empty((count, width), lowest.dtype),
            *np.empty((2, count, width), np.float32),
            *np.empty((2, width), np.float32),
        )
        self.splitter = pinned(
            Splitter(
                search,
                bar,
                look_ahead,
                Tree.blank(room),
                Tree.blank(room),
                np.empty((room, len(LEDGER)), np.int64),
                np.empty(room),
                np.empty(room),
                np.empty(room),
                np.empty(max(room, len(rows) + 1), np.int64),
            )
        )

    def aim_at(self, payoffs: Floats, spread: float) -> None:
        """Set the payoff of each step, and the range of those, for the next trees."""
        self.sample.payoffs[:], self.sample.spread[0] = payoffs, spread

    def grow(
        self, kept: Tree, most_leaves: int, merits: tuple[Tree, Floats] | None = None
    ) -> Grown:
        """Grow a tree on, guided by the `merits` of another tree's tests."""
        splitter, (other, per_step) = self.splitter, merits or (ROOT, np.zeros(1))
        kept.copy_to(splitter.old)
        other.copy_to(self.merits.tree)
        self.merits.per_step[: len(per_step)] = per_step
        self.sample.rows[:], splitter.ledger[0] = self.rows, (0, len(self.rows), 0, 0)
        size, least = _grow(splitter), 0.0
        if size >= 2 * most_leaves:  # A subtree saves less than any above it.
            least = np.sort(splitter.savings[:size])[-most_leaves]
        nodes, total = _prune(splitter, least)
        return Grown(Tree._make(a[:nodes].copy() for a in splitter.tree), total)

    def cost(self, grown: Grown) -> float:
        """Give twice the length of a description of a tree and its errors."""
        count, columns = len(self.rows), grown.tree.columns.tolist()
        tests = len(columns) // 2 * self.test_price
        tests += sum(column >= self.present for column in columns) * self.past_bar
        rounding = count * (RESOLUTION * self.sample.spread[0]) ** 2 + TINY
        return count * math.log(grown.squares + rounding) + tests
