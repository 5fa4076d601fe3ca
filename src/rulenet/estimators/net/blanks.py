"""What a missing cell counts as, where training has not shown it."""

from collections.abc import Sequence

import numpy as np

from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.losses import softmax
from rulenet.estimators.net.translation import Comparisons
from rulenet.ruleset.conditions import Among, Cells, Comparison, Slope, strength, truth

MOST = 0.99  # A share of 1 would read as "or missing".
MOST_SCORES, FEWEST_ROWS = 2**14, 200  # On which probabilities are compared.
STEPS, SMALL_STEP, LARGE_STEP = 20, 0.05, 2  # In log odds.
SPRING = 0.003  # Holds shares near their usual values, where others would do as well.


def with_usual_shares(
    conditions: Sequence[Comparisons],
    cells: Cells,
    counts: Floats,
    enough: float,
    log_odds: Floats | None = None,
) -> list[Comparisons]:
    """Let each test hold on a missing cell as far as it usually does.

    So a blank leaves the mean score where it is, which no one value of a skewed column
    could do. Given the `log_odds` of the bias and each rule, that goes for the mean
    probability instead. Where training had `enough` blanks, rules have learned them.
    """
    tests = [test for condition in conditions for test in condition]
    learned = {test.column for test in tests if _names_blanks(test)}
    shared = list(conditions)
    for column in (columns := sorted({test.column for test in tests})):
        if (cells(column) != cells(column)) @ counts >= enough:
            learned.add(column)
        shared = [_shared(c, column, column in learned, cells, counts) for c in shared]
    if log_odds is None:
        return shared
    if log_odds.shape[1] == 1:
        log_odds = log_odds * [0, 1]
    rows = slice(max(MOST_SCORES // log_odds.shape[1], FEWEST_ROWS))
    counts = counts[rows] / counts[rows].sum()

    def first_cells(column: int) -> Floats:
        return cells(column)[rows]

    held = np.array([strength(c, first_cells, len(counts)) for c in [(), *shared]])
    for column in (column for column in columns if column not in learned):
        shared = _levelled(shared, column, first_cells, counts, held, log_odds)
    return shared


def _shared(
    condition: Comparisons, column: int, is_learned: bool, cells: Cells, counts: Floats
) -> Comparisons:
    """Give a condition's tests of one column their shares, where the others hold."""
    tests = list(condition)
    for place, test in enumerate(condition):
        is_shared = not is_learned or isinstance(test, Slope)
        if test.column != column or _names_blanks(test) or not is_shared:
            continue
        rows = counts * (cells(column) == cells(column))
        for at, other in enumerate(() if is_learned else condition):
            if at < place or other.column != column:
                rows = rows * truth(other, cells(other.column))
        if rows.any():
            tests[place] = _with(test, truth(test, cells(column)) @ rows / rows.sum())
    return tuple(tests)


def _levelled(
    conditions: list[Comparisons],
    column: int,
    cells: Cells,
    counts: Floats,
    held: Floats,
    log_odds: Floats,
) -> list[Comparisons]:
    """Move a column's shares until blanks leave each class's mean probability."""
    places = [p for p, c in enumerate(conditions) if any(t.column == column for t in c)]
    owns = [[t for t in conditions[p] if t.column == column] for p in places]
    others = [tuple(t for t in conditions[p] if t.column != column) for p in places]
    rests = np.array([strength(each, cells, len(counts)) for each in others])
    usual = np.array([np.prod([test.if_missing for test in each]) for each in owns])
    weights, scores = log_odds[1:][places], log_odds.T @ held
    before, shares = softmax(scores)[0], usual
    wanted, scores = before @ counts, scores - weights.T @ held[1:][places]
    spreads = np.sqrt((before - wanted[:, None]) ** 2 @ counts) + 0.01
    springs = SPRING / (usual * (1 - usual) + 1e-3)
    for _ in range(STEPS):  # By Gauss and Newton's method.
        chances = softmax(scores + weights.T * shares @ rests)[0]
        misses, rows = (wanted - chances @ counts) / spreads, rests * counts
        sway = weights * (rows @ chances.T) - (weights @ chances * rows) @ chances.T
        sway /= spreads
        step = np.linalg.solve(
            sway @ sway.T + np.diag(springs), sway @ misses + springs * (usual - shares)
        )
        step = (shares + step).clip(0, MOST) - shares
        size = np.abs(step) @ np.ptp(weights, axis=1)
        shares = shares + step / max(size / LARGE_STEP, 1)
        if size < SMALL_STEP:
            break
    levelled = list(conditions)
    for place, own, share, old in zip(places, owns, shares, usual, strict=True):
        factor = (share / old) ** (1 / len(own)) if old else 1
        levelled[place] = tuple(
            _with(test, test.if_missing * factor) if test in own else test
            for test in conditions[place]
        )
    return levelled


def _with(test: Comparison, share: float) -> Comparison:
    return test._replace(if_missing=min(float(f"{share:.2g}"), MOST))


def _names_blanks(test: Comparison) -> bool:
    return test.if_missing == 1 or (isinstance(test, Among) and not test.values)
