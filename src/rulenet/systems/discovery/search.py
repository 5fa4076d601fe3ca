"""Finding the test to split a node on."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rulenet.compiled.jit import compiled
from rulenet.compiled.rng import Rng
from rulenet.conditions.base import NOBODY
from rulenet.core.loop import Floats
from rulenet.schema.features import Bits
from rulenet.systems.discovery.evidence import END, MEAN, START, VARIANCE, NodeSteps
from rulenet.systems.discovery.tree import Tree
from rulenet.tasks.base import Indices

Singles = NDArray[np.float32]  # Twice as many fit in a vector register.
CREDIT_SHARE = 0.25  # What an old test's credit counts for, beside a gain.
AGEING = 0.95  # What a gain counts for, for each step that its input lies back.
PROBES = 12  # Rows that tell whether an old test still divides a node.


@compiled
class Merits(NamedTuple):
    """How much the tests of the last tree mattered, below them as well as at once.

    A multiplexer's address explains nothing by itself, and yet belongs at the root.
    """

    tree: Tree
    per_step: Floats  # For each node: the squared error that its test saves.
    tally: Floats  # For each node, and 0 between calls.
    touched: Indices
    of_column: Floats
    largest: Floats  # For each column: the tally of the node that gave its threshold.

    @classmethod
    def empty(cls, nodes: int, width: int) -> Self:
        by_node = np.zeros(nodes), np.zeros(nodes), np.zeros(nodes, np.int64)
        return cls(Tree.blank(nodes), *by_node, np.zeros(width), np.zeros(width))

    def gather(self, sample: NodeSteps, start: int, end: int, thresholds: Bits) -> None:
        """Sum the credit of the old tests that a node's steps met, by their column."""
        tree, inputs, size, count = self.tree, sample.steps.inputs, end - start, 0
        drawn = min(size, 8 + size // 16, 1024)
        for draw in range(drawn):
            row, node = sample.rows[start + draw * size // drawn], 0
            while tree.children[node]:
                if self.per_step[node] > 0:
                    self.touched[count] = node
                    count += self.tally[node] == 0
                    self.tally[node] += self.per_step[node] * size / drawn
                node = tree.child(node, inputs, row)
        for index in range(count):
            node, passed = self.touched[index], 0
            column, threshold = tree.columns[node], tree.thresholds[node]
            for probe in range(PROBES):
                row = sample.rows[start + probe * size // PROBES]
                passed += inputs[row, column] > threshold
            if 0 < passed < PROBES:
                if (
                    not self.of_column[column]
                    or self.tally[node] > self.largest[column]
                ):
                    self.largest[column], thresholds[column] = (
                        self.tally[node],
                        threshold,
                    )
                self.of_column[column] += self.tally[node]
            self.tally[node] = 0


@compiled
class SplitSearch(NamedTuple):
    sample: NodeSteps
    credit: Merits
    rng: Rng
    lowest: Bits  # Each input's least value.
    ages: Indices  # How many steps back each input lies.
    present: int  # The inputs of age 0, which come first.
    past_bar: float  # The further evidence that a test of the past needs.
    candidates: Bits  # [candidate, input]: thresholds. The next two have this shape.
    gains: Singles
    passed: Singles
    counts: Singles  # For each input, as is the next.
    sums: Singles
    # Added to a flag, it keeps LLVM from making that a float by a mispredicted branch.
    zero: int = 0

    def find(
        self, start: int, end: int, groups: int, variance: float, bar: float
    ) -> tuple[int, float, bool]:
        """Give a test's column and threshold, and whether there is a reason for it.

        The past is tried only where the present explains nothing. Where neither does,
        an even split on the present may yet lay bare a joint effect.
        """
        self.propose(start, end, groups)
        credit, weight = self.credit.of_column, CREDIT_SHARE / variance
        highest, best, threshold = 0.0, NOBODY, 0.0
        fairest, even, even_threshold = 0.0, NOBODY, 0.0
        first, last, extra = 0, self.present, 0.0
        while first < last:
            total = self.scan(groups, first, last)
            for candidate in range(len(self.candidates)):
                for column in range(first, last):
                    share = self.passed[candidate, column] / total
                    balance = 4 * share * (1 - share)
                    score = self.gains[candidate, column] - extra
                    score += (candidate == 0) * weight * credit[column] * balance
                    score /= 1 + (1 - AGEING) * self.ages[column]
                    value = float(self.candidates[candidate, column])
                    if score > highest and balance > 0:
                        highest, best, threshold = score, column, value
                    if not first and (score + 1) * balance > fairest:
                        fairest, even, even_threshold = (
                            (score + 1) * balance,
                            column,
                            value,
                        )
            if highest > bar and (
                credit[best] > 0
                or self.sample.evidence(groups, best, threshold) > bar + extra
            ):
                return best, threshold, True
            first, last, extra = last, len(self.ages), self.past_bar
        return even, even_threshold, False

    def propose(self, start: int, end: int, groups: int) -> None:
        """Take as thresholds an input's least or credited value, and random ones.

        The last two lie on either side of the step that is furthest off, as a rare
        state that matters is seldom drawn.
        """
        sample, candidates = self.sample, self.candidates
        for column in range(len(self.ages)):
            candidates[0, column] = self.lowest[column]
            self.credit.of_column[column] = 0
        for candidate in range(1, len(candidates)):
            row = sample.rows[start + self.rng.below(end - start)]
            for column in range(len(self.ages)):
                candidates[candidate, column] = sample.steps.inputs[row, column]
        if len(candidates) > 2:
            row = sample.furthest_off(groups)
            for column in range(len(self.ages)):
                value = sample.steps.inputs[row, column]
                candidates[-1, column] = value
                candidates[-2, column] = value - 1e-9 * abs(value) - 1e-300
        if self.credit.tree.children[0] and end - start >= PROBES:
            self.credit.gather(sample, start, end, candidates[0])

    def scan(self, groups: int, first: int, last: int) -> int:
        """Sum each candidate's z² over the groups. Give their number of steps."""
        sample, total, width = self.sample, 0, last - first
        counts, sums, zero = self.counts, self.sums, np.int32(self.zero)
        for candidate in range(len(self.candidates)):
            thresholds, total = self.candidates[candidate, first:], 0
            gains, passed = (
                self.gains[candidate, first:],
                self.passed[candidate, first:],
            )
            for column in range(width):
                gains[column] = passed[column] = 0
            for index in range(groups):
                group = sample.groups[index]
                start, end = int(group[START]), int(group[END])
                scale, total = 1 / math.sqrt(group[VARIANCE]), total + end - start
                for column in range(width):
                    counts[column] = sums[column] = 0
                for position in range(start, end):
                    row = sample.rows[position]
                    error = np.float32((sample.payoffs[row] - group[MEAN]) * scale)
                    inputs = sample.steps.inputs[row, first:]
                    for column in range(width):
                        is_above = inputs[column] > thresholds[column]
                        passes = np.float32(np.int32(is_above + zero))
                        counts[column] += passes
                        sums[column] += passes * error
                size = np.float32(end - start)
                for column in range(width):
                    pairs = max(counts[column] * (size - counts[column]), np.float32(1))
                    gains[column] += sums[column] * sums[column] * size / pairs
                    passed[column] += counts[column]
        return total
