import numpy as np
import pytest
from scipy import stats

from rulenet.experiments.studies.significance import holm, rank_test


@pytest.mark.parametrize("seed", range(12))
def test_p_is_that_of_all_permutations(seed):
    generator = np.random.default_rng(seed)
    levels = generator.choice([2, 4, 1000])
    first, second = (
        generator.integers(levels, size=n) for n in generator.integers(2, 7, 2)
    )
    expected = stats.mannwhitneyu(first, second, method=stats.PermutationMethod())
    wins = expected.statistic / len(first) / len(second)
    assert rank_test(first, second) == pytest.approx((wins, expected.pvalue))


@pytest.mark.parametrize(("size", "method"), [(50, "exact"), (80, "asymptotic")])
def test_p_for_many_seeds(size, method):
    first, second = np.random.default_rng(0).normal([0, 1], size=(size, 2)).T
    if method == "asymptotic":
        first, second = first.round(), second.round()
    expected = stats.mannwhitneyu(first, second, method=method).pvalue
    assert rank_test(first, second).p == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_rounding_error_is_no_difference():
    assert rank_test(np.full(9, 0.1 + 0.2), np.full(9, 0.3)) == (0.5, 1)


def test_holm_steps_down():
    adjusted = holm(np.array([0.04, 0.01, 0.6, 0.011, 0.7]))
    assert adjusted == pytest.approx([0.12, 0.05, 1, 0.05, 1])
