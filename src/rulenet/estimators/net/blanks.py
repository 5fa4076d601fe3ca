"""What a missing cell counts as, where training has not shown it."""

from collections.abc import Sequence

import numpy as np

from rulenet.estimators.net.conditions import Floats
from rulenet.estimators.net.translation import Comparisons
from rulenet.ruleset.conditions import Among, Cells, Comparison, Slope, truth

MOST = 0.99  # A share of 1 would read as "or missing".


def with_usual_shares(
    conditions: Sequence[Comparisons], cells: Cells, counts: Floats, enough: float
) -> list[Comparisons]:
    """Let each test hold on a missing cell as far as it usually does.

    So a blank leaves the mean score where it is, which no one value of a skewed column
    could do. Where training had `enough` blanks, the rules have learned what they mean.
    """
    tests = [test for condition in conditions for test in condition]
    learned = {test.column for test in tests if _names_blanks(test)}
    for column in {test.column for test in tests}:
        if (cells(column) != cells(column)) @ counts >= enough:
            learned.add(column)
    return [_shared(each, learned, cells, counts) for each in conditions]


def _shared(
    condition: Comparisons, learned: set[int], cells: Cells, counts: Floats
) -> Comparisons:
    truths = [truth(test, cells(test.column)) for test in condition]
    tests = []
    for place, test in enumerate(condition):
        rows = counts * (cells(test.column) == cells(test.column))
        if test.column not in learned:  # Its share where the other tests hold.
            for other, held in enumerate(truths):
                if other < place or condition[other].column != test.column:
                    rows = rows * held
        is_shared = test.column not in learned or isinstance(test, Slope)
        if is_shared and not _names_blanks(test) and rows.any():
            share = float(f"{np.average(truths[place], weights=rows):.2g}")
            test = test._replace(if_missing=min(share, MOST))
        tests.append(test)
    return tuple(tests)


def _names_blanks(test: Comparison) -> bool:
    return test.if_missing == 1 or (isinstance(test, Among) and not test.values)
