"""The scores agree with scikit-learn's, and their intervals hold the truth."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from rulenet.workflows import scoring
from rulenet.workflows.measures import Jackknife


def scored(chances, actual, **more):
    labels, rivals = tuple(range(chances.shape[1])), {"baseline": 0 * actual}
    given = scoring.Chances(labels, chances)
    tested = scoring.Tested(True, actual, chances.argmax(1), rivals, (), given, **more)
    return tested.facts({"baseline": ""})


def two_classes(seed, rows, subjects=None):
    """Give right probabilities, with many ties. A subject's rows are all alike."""
    random = np.random.default_rng(seed)
    chance = random.beta(1, 5, subjects or rows).round(2).clip(0.01)
    actual = (random.random(len(chance)) < chance).astype(int)
    units = np.arange(rows) % len(chance)
    return np.column_stack([1 - chance, chance])[units], actual[units], units


@pytest.mark.parametrize("seed", range(4))
def test_two_classes_are_scored_as_scikit_learn_does(seed):
    chances, y, _ = two_classes(seed, 300)
    weights = np.random.default_rng(seed).random(300) if seed % 2 else None
    facts, p = scored(chances, y, weights=weights), chances[:, 1]
    for name, measure, given in [
        ("auc", metrics.roc_auc_score, p),
        ("average_precision", metrics.average_precision_score, p),
        ("log_loss", metrics.log_loss, p),
        ("accuracy", metrics.accuracy_score, p > 0.5),
        ("recall", metrics.recall_score, p > 0.5),
        ("precision", metrics.precision_score, p > 0.5),
    ]:
        expected = measure(y, given, sample_weight=weights)
        assert facts[name].value == pytest.approx(expected)
    line = LogisticRegression(alpha=0, tol=1e-9).fit(
        np.log(p / (1 - p))[:, None], y, weights
    )
    assert facts["calibration_slope"].value == pytest.approx(line.coef_[0, 0], rel=1e-4)


def test_many_classes_are_scored_as_scikit_learn_does():
    random = np.random.default_rng(0)
    chances = random.dirichlet([1, 2, 1, 3], 300)
    y = random.multinomial(1, chances).argmax(axis=1)
    facts, auc = (
        scored(chances, y),
        metrics.roc_auc_score(y, chances, multi_class="ovr"),
    )
    assert facts["auc"].value == pytest.approx(auc)
    assert facts["log_loss"].value == pytest.approx(metrics.log_loss(y, chances))


def test_each_replicate_is_the_measure_without_a_block():
    chances, y, _ = two_classes(0, 200)
    blocks, p = np.arange(200) % 5, chances[:, 1]
    aucs, precisions = Jackknife(blocks, np.ones(200)).ranking(p, y == 1)
    for block in range(5):
        kept = y[blocks != block], p[blocks != block]
        assert aucs[1 + block] == pytest.approx(metrics.roc_auc_score(*kept))
        assert precisions[1 + block] == pytest.approx(
            metrics.average_precision_score(*kept)
        )


@pytest.mark.parametrize("subjects", [None, 300])
def test_intervals_hold_the_truth_about_95_times_in_100(subjects):
    truth = scored(*two_classes(999, 200_000)[:2])
    draws = (two_classes(seed, 1200, subjects) for seed in range(150))
    runs = [scored(chances, y, units=units) for chances, y, units in draws]
    for name in "auc", "average_precision", "log_loss", "calibration_slope", "accuracy":
        held = [run[name].low <= truth[name].value <= run[name].high for run in runs]
        assert 0.89 < np.mean(held) < 0.995, name


def test_a_perfect_score_on_few_rows_is_not_sure():
    y = np.arange(20) % 2
    facts = scored(np.eye(2)[y] * 0.8 + 0.1, y)
    assert facts["accuracy"][:3] == pytest.approx((1, 0.839, 1), abs=1e-3)
    assert facts["calibration_slope"] is None


def test_rows_of_one_class_have_no_auc():
    facts = scored(np.full((9, 2), 0.5), np.zeros(9, int))
    assert facts["auc"] is facts["recall"] is None and facts["accuracy"].value == 1
