"""RuleNet's fast paths beside plain references."""

import numpy as np
import pytest
from clinic import KINDS, clinic
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import logsumexp
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from rulenet.estimators.columns import TableColumn, infer_columns
from rulenet.estimators.net import teachers
from rulenet.estimators.net.conditions import OneOf, merged, strength
from rulenet.estimators.net.demands import Demands
from rulenet.estimators.net.finder import aim_at
from rulenet.estimators.net.library import build_library
from rulenet.estimators.net.losses import NormalLoss, loss_on
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.sample import draw_sample
from rulenet.estimators.net.search import RuleSearch
from rulenet.estimators.net.tuning import Ramps, backward, forward


def searcher(kind="two classes"):
    (X, y), generator = clinic(kind, 300), np.random.default_rng(0)
    labels, targets = np.unique(y, return_inverse=True)
    targets, classes = (
        (y.to_numpy() / 2000, 0) if kind == "number" else (targets, len(labels))
    )
    columns, counts = infer_columns(X), 1.0 + np.arange(300) % 2
    sample = draw_sample(X, columns, targets, counts, classes)
    demands = Demands(3, True, {}, np.ones(len(columns)), sample)
    library = build_library(sample, columns, list(range(len(columns))), demands)
    return RuleSearch(sample, library, columns, [], demands, generator)


def test_each_bitset_holds_the_rows_that_pass_its_test():
    search = searcher()
    for test, words in zip(search.library.tests, search.library.rows, strict=True):
        bits = np.unpackbits(words.view(np.uint8), bitorder="little")
        assert (bits[:300] == test.truth(search.sample.cells[test.column])).all()
        assert not bits[300:].any()


def test_fitness_from_bit_planes_is_that_of_plain_sums():
    search, generator = searcher(), np.random.default_rng(0)
    slopes = generator.integers(-63, 64, 300).astype(float)  # Whole units lose nothing.
    curves = generator.integers(0, 32, 300).astype(float)
    slopes[0], curves[0] = 63, 31
    slopes[150:] = -slopes[:150]  # As under a fitted bias, they cancel.

    def plain(genes):
        tests = tuple(search.library.tests[gene] for gene in genes)
        held = strength(tests, search.sample.cells)
        curve = held @ curves * (1 - held @ curves / curves.sum())
        return (held @ slopes) ** 2 / (2 * (curve + 5)) - search.library.nats[
            genes
        ].sum()

    found = search.finder.evolved(aim_at(slopes, curves, 5), 1, 2000)
    fitness = sorted(search.finder.bred.fitness, reverse=True)
    assert [plain(genes) for genes in found[:30]] == pytest.approx(fitness[:30])
    assert plain(found[0]) > max(plain([t]) for t in range(len(search.library.tests)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_layer_finds_the_least_cost_and_foresees_a_rule_s_gain(kind):
    sample, held = searcher(kind).sample, np.random.default_rng(0).random((4, 300)) ** 2
    held[:3] = sample.cells[0] > 50, sample.cells[5], sample.cells[6] == 1
    layer = Layer.of(loss_on(sample, None), list(held[:2]), 2).refit(30, 1e-6)

    def cost(flat):
        weights = flat.reshape(layer.weights.shape)
        scores = layer.held.T @ weights
        if kind == "number":
            losses = (scores[:, 0] - sample.targets) ** 2 / 2
        else:
            scores = np.c_[np.zeros(300), scores][:, -sample.classes :]
            losses = logsumexp(scores, axis=1) - scores[np.arange(300), sample.targets]
        return losses @ sample.counts + (layer.ridges * weights**2).sum() / 2

    best = minimize(cost, np.zeros(layer.weights.size))
    assert layer.cost == pytest.approx(best.fun, abs=0.01)
    held = held.astype(np.float32)
    larger = layer.plus(held[2], 2).refit(30, 1e-6)
    gain = layer.cost - larger.cost
    assert layer.gains(held[2:3], np.float32([2]))[0][0] == pytest.approx(gain, rel=0.4)
    assert larger.worths()[3] == pytest.approx(gain, rel=0.4)


def test_the_ordinal_loss_has_the_derivatives_of_its_value():
    loss = loss_on(searcher("four classes").sample, np.array([2.0, 0, 3, 1]))
    scores = np.random.default_rng(0).normal(size=(1, 300)).astype(np.float32)
    below, at, above = (loss(scores + np.float32(step)) for step in (-0.01, 0, 0.01))
    assert at.slopes[0] == pytest.approx((below.losses - above.losses) / 0.02, abs=0.01)
    assert at.curves == pytest.approx((below.slopes - above.slopes) / 0.02, abs=0.01)


def test_left_out_scores_are_those_of_fitting_without_the_row():
    generator = np.random.default_rng(0)
    held, y = generator.random((3, 30)), generator.normal(size=(1, 30))

    def fit(counts):
        return Layer.of(NormalLoss(y, counts), held, 1).refit(5, 0)

    plain = [fit(1.0 * (np.arange(30) != row)).scores[0, row] for row in range(30)]
    assert fit(np.ones(30)).left_out_scores()[0] == pytest.approx(plain, abs=1e-3)


def test_the_kernel_teacher_is_kernel_ridge_regression():
    generator = np.random.default_rng(0)
    cells, y = generator.integers(5, size=(2, 50)) * 1.0, generator.normal(size=40)
    y -= y.mean()
    columns = (TableColumn("x", "category"),) * 2
    loss = NormalLoss(y[None], np.ones(40))
    (opinion,) = teachers.kernel_model(cells, columns, loss, np.ones(2), 1)
    distances = np.sqrt((cells[:, :, None] != cells[:, None, :40]).sum(axis=0))
    kernel = np.exp(-distances / (teachers.WIDTH * distances[:40].mean()))
    ridge = KernelRidge(teachers.KERNEL_RIDGE + 0.01, kernel="precomputed")
    left_out = cross_val_predict(ridge, kernel[:40], y, cv=LeaveOneOut())
    plain = np.r_[left_out, ridge.fit(kernel[:40], y).predict(kernel[40:])]
    assert opinion.expected[0] == pytest.approx(plain, abs=0.01)


def test_ramps_have_the_strengths_and_gradients_of_their_formula():
    generator = np.random.default_rng(0)
    cells, pulls = generator.normal(size=(3, 50)), generator.normal(size=(2, 50))
    cells[0, :5] = np.nan
    centres, slopes = np.array([0.1, -0.2, 0.3]), np.array([0.5, 1, 2])

    def plain(centres, slopes):
        truth = (0.5 + slopes[:, None] * (cells - centres[:, None])).clip(0, 1)
        truth = np.nan_to_num(truth, nan=0.5)
        return np.array([truth[0] * truth[1], truth[2]])

    single = np.float32
    halves = np.full(3, 0.5, single)
    ramps = Ramps(
        single(cells), np.array([0, 0, 1]), halves, single(centres), single(slopes)
    )
    held, truth = np.ones((2, 50), single), np.empty((3, 50), single)
    shares = np.empty((2, 3, 50), single)
    forward(ramps, 0, truth, held)
    backward(ramps, 0, truth, single(pulls) * held, shares)
    before = plain(centres, slopes)
    assert held == pytest.approx(before, abs=1e-6)
    for ramp, step in enumerate(np.eye(3) * 1e-7):
        moves = (
            plain(centres - step / slopes, slopes),
            plain(centres, slopes * (1 + step)),
        )
        changes = [((after - before) * pulls).sum() / 1e-7 for after in moves]
        assert shares[:, ramp].sum(axis=1) == pytest.approx(changes, abs=1e-3)


sets = st.builds(
    OneOf,
    st.just(0),
    st.lists(st.sampled_from([0.0, 1.0, 2.0]), unique=True).map(tuple),
    st.booleans(),
    st.booleans(),
)


@given(st.lists(sets, min_size=1, max_size=3))
def test_merged_sets_hold_on_the_same_cells(tests):
    cells = np.array([[-1, 0, 1, 2, np.nan]])
    (one,) = merged(tuple(tests))
    assert (strength((one,), cells) == strength(tuple(tests), cells)).all()
