"""Cutting a population down to the few rules that keep its behaviour."""

import heapq

import numpy as np
from numpy.typing import NDArray

from rulenet.compaction.bar import Bar
from rulenet.compaction.merging import merge
from rulenet.compaction.situations import Situations
from rulenet.compaction.subject import Subject
from rulenet.conditions.base import NOBODY
from rulenet.tasks.base import External, Indices, Task

POLL = 2**22  # Pairs of an input and a rule that are held at once.
PATIENCE = 2000  # Episodes, after which no more rules are dropped by score.


def cut_down[AnySubject: Subject](
    model: AnySubject, situations: Situations, task: Task | None
) -> AnySubject:
    """Give a model of few rules that acts alike in `situations`. It spoils this one."""
    schema = model.schema_
    bar = Bar(model, task) if isinstance(task, External) else None
    if bar and (merged := merge(model, situations.inputs, bar)):
        return merged
    cut = Pruning(model, situations)
    cut.keep_actions()
    if bar and schema.has_reals:
        cut.keep_score(bar)
    elif task and schema.is_multi_step and cut.kept.any():
        cut.widen()  # Rules that were learned over many steps are narrow.
        cut = Pruning(cut.apply(), situations)
        cut.keep_actions()
    cut.apply()
    return model


class Pruning:
    """A model whose rules are taken out and put back.

    A rule is a row of `rules()`. The model itself says what any of them do together, so
    this holds for every way of voting.
    """

    def __init__(self, model: Subject, situations: Situations) -> None:
        self.model, self.situations, self.inputs = model, situations, situations.inputs
        self.wanted = situations.actions(model.engine_)
        book, state = self.model.engine_.rulebook(), self.model.engine_.state
        self.rule_in_slot, self.copies = book.rows, state.arrays["numerosity"].copy()
        self.kept = np.zeros(len(book.genomes), bool)
        # For each rule: the inputs that it matches, and whether it wins at them all.
        self.reach, self.is_loyal = self._survey()

    def keep_actions(self) -> None:
        """Keep few rules that match what all did, and take the same actions there."""
        self._cover(np.flatnonzero(self.is_loyal))
        self._cover(np.flatnonzero(~self.is_loyal))
        while (is_wrong := self._differs(slice(None))).any():
            missing = [is_wrong[rows].any() for rows in self.reach] & ~self.kept
            self.kept |= missing if missing.any() else True
        holders = self._holders()
        for rule in sorted(
            np.flatnonzero(self.kept), key=lambda r: (len(self.reach[r]), -r)
        ):
            rows = self.reach[rule]
            self.kept[rule] = False
            if (holders[rows] == 1).any() or self._differs(rows).any():
                self.kept[rule] = True
            holders[rows] -= not self.kept[rule]

    def widen(self) -> None:
        """Rid the kept rules of tests that no input needs, if the actions stay."""
        state = self.apply().engine_.state
        representation = self.model.engine_.recipe.conditions
        before = (genomes := state.arrays["genomes"]).copy()
        is_contested = self._holders(np.flatnonzero(self.kept & ~self.is_loyal)) > 0
        for slot in state.slots:
            if self.is_loyal[rule := self.rule_in_slot[slot]]:
                is_other = self.wanted != self.wanted[self.reach[rule][0]]
                others = self.inputs[is_other | is_contested]
                genomes[slot] = representation.widen(genomes[slot], others)
        if self._differs(slice(None)).any():
            genomes[:] = before

    def keep_score(self, bar: Bar) -> None:
        """Drop more, those that decide least first, while the score is no lower."""
        before = None
        while before != (before := self.kept.sum()) and bar.episodes < PATIENCE:
            is_wrong, count = self._differs(slice(None)), 1
            spare = np.flatnonzero(self.kept).tolist()
            spare.sort(key=lambda rule: self._harm(rule, is_wrong))
            while spare and bar.episodes < PATIENCE:
                self.kept[dropped := spare[:count]] = False
                self.apply()
                if self.kept.any() and bar.is_still_reached():
                    spare, count = spare[count:], count + 1
                else:
                    self.kept[dropped] = True
                    spare, count = spare[count == 1 :], 1

    def apply(self) -> Subject:
        numerosity = self.model.engine_.state.arrays["numerosity"]
        numerosity[:] = self.copies * self.kept[self.rule_in_slot]
        self.model.engine_.restart()
        return self.model

    def _survey(self) -> tuple[list[Indices], NDArray[np.bool_]]:
        """List the inputs that each rule matches, and whether it is always followed."""
        count, rows, rules = len(self.kept), [], []
        is_loyal, step = np.ones(count, bool), max(1, POLL // count)
        for start in range(0, len(self.inputs), step):
            actions = self.model.engine_.poll(self.inputs[start : start + step])
            row, rule = np.nonzero(actions != NOBODY)
            is_loyal[rule[actions[row, rule] != self.wanted[start + row]]] = False
            rows.append((start + row).astype(np.int32))
            rules.append(rule.astype(np.int32))
        rule = np.concatenate(rules)
        ends = np.bincount(rule, minlength=count).cumsum()[:-1]
        return np.split(np.concatenate(rows)[rule.argsort()], ends), is_loyal

    def _cover(self, candidates: Indices) -> None:
        """Add rules greedily. An input counts for more, the fewer of them match it."""
        worth = (self._holders() == 0) / np.maximum(self._holders(candidates), 1)
        queue = [(-np.inf, rule) for rule in candidates.tolist()]
        while queue:  # A rule's gain only falls, so most need no second look.
            rule = heapq.heappop(queue)[1]
            gain = worth[self.reach[rule]].sum()
            if gain and queue and (-gain, rule) > queue[0]:
                heapq.heappush(queue, (-gain, rule))
            elif gain:
                self.kept[rule], worth[self.reach[rule]] = True, 0

    def _holders(self, rules: Indices | None = None) -> Indices:
        """Count, for each input, these rules or the kept ones that match it."""
        holders = np.zeros(len(self.inputs), np.int64)
        for rule in np.flatnonzero(self.kept) if rules is None else rules:
            holders[self.reach[rule]] += 1
        return holders

    def _differs(self, rows: Indices | slice) -> NDArray[np.bool_]:
        return self.situations.actions(self.apply().engine_, rows) != self.wanted[rows]

    def _harm(self, rule: int, is_wrong: NDArray[np.bool_]) -> int:
        """Count the further inputs that get a wrong action without a rule."""
        rows, self.kept[rule] = self.reach[rule], False
        after, self.kept[rule] = self._differs(rows).sum(), True
        return int(after - is_wrong[rows].sum())
