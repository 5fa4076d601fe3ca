"""What a missing cell counts as, where training has not shown it."""

from collections.abc import Sequence

import numpy as np

from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.translation import Comparisons
from rulenet.ruleset.conditions import Among, Cells, Comparison, Slope, strength, truth

MOST = 0.99  # A share of 1 would read as "or missing".
ROUNDS, NEGLIGIBLE = 6, 0.02  # A shift of the mean probability, in deviations.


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
    held = np.array([strength(each, cells, len(counts)) for each in [(), *shared]])
    for column in (column for column in columns if column not in learned):
        for _ in range(ROUNDS):
            if (sway := _sway(shared, column, cells, counts, held, log_odds)) is None:
                break
            shared = [_shared(c, column, False, cells, counts * sway) for c in shared]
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
            share = float(f"{truth(test, cells(column)) @ rows / rows.sum():.2g}")
            tests[place] = test._replace(if_missing=min(share, MOST))
    return tuple(tests)


def _sway(
    conditions: list[Comparisons],
    column: int,
    cells: Cells,
    counts: Floats,
    held: Floats,
    log_odds: Floats,
) -> Floats | None:
    """Blank a column, and say how far each row's probability follows its score.

    Give None if the mean probability hardly moves.
    """

    def blanked(other: int) -> Floats:
        return np.full(len(counts), np.nan) if other == column else cells(other)

    scores, change = log_odds @ held, np.zeros(len(counts))
    for place, condition in enumerate(conditions, 1):
        if any(test.column == column for test in condition):
            blank = strength(condition, blanked, len(counts))
            change += log_odds[place] * (blank - held[place])
    change[np.abs(change) < 1e-3] = 1e-3
    before, after = np.tanh(scores / 2), np.tanh((scores + change) / 2)
    shares = counts / counts.sum()
    variance = (before - before @ shares) ** 2 @ shares
    is_level = ((after - before) @ shares) ** 2 <= NEGLIGIBLE**2 * variance
    return None if is_level else (after - before) / change


def _names_blanks(test: Comparison) -> bool:
    return test.if_missing == 1 or (isinstance(test, Among) and not test.values)
