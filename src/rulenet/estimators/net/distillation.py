"""More rows for a small table: made-up ones, labelled by a smoother model.

A few rules chosen on a few rows follow their accidents, which a forest averages out.
Rules that must also agree with an average on the rows in between do so less.
"""

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells, TableColumn
from rulenet.estimators.net.conditions import Conjunction, Floats, Singles, strength
from rulenet.estimators.net.library import is_unordered
from rulenet.estimators.net.losses import Loss, softmax
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.screening import FEW_VALUES
from rulenet.estimators.net.training_set import TrainingSet

MOST_ROWS, MOST_COLUMNS, MOST_CLASSES = 1000, 500, 50
MADE_UP_ROWS = 1500
MADE_UP_WEIGHT = 6  # Of them all, beside that of all real rows.
SMOOTHER_SHARE = 0.65  # Of their labels. The rules so far give the rest.
STRONG, SPARSE = 8, 0.7  # If rules of such worth have this share, they say all.
CLEARLY_WORSE = 1.3  # A ratio of losses.
BLIND = 0.55  # A ratio of gains over guessing.
SWAP_CHANCE = 0.3
KERNEL_RIDGE = 0.05
TEMPERATURES = np.geomspace(1, 20, 12, dtype=np.float32)
MOST_INDICATORS = 32  # For one column.


def distilled(
    data: TrainingSet, sample: Sample, conditions: list[Conjunction], layer: Layer
) -> tuple[Sample, Loss] | None:
    """Enlarge a small sample, unless the rules so far clearly beat the smoother."""
    columns, generator = data.columns, np.random.default_rng(0)
    rows, total = len(sample.counts), sample.counts.sum()
    if max(rows, total) > MOST_ROWS or len(columns) > MOST_COLUMNS:
        return None
    if data.groups is not None or not 1 < sample.classes <= MOST_CLASSES:
        return None
    worths = layer.worths()[1:]
    if worths[worths > STRONG].sum() >= SPARSE * worths.sum():
        return None
    sources = np.arange(MADE_UP_ROWS) % rows
    cells = np.hstack([sample.cells, _blends(sample, columns, sources, generator)])
    known = np.eye(sample.classes, dtype=np.float32)[:, sample.targets]
    smoothed, loss = _smoothed(_points(cells, rows, columns), known, sample.counts)
    guessing, ruled = layer.loss.of_guessing(), layer.cost + layer.freedom()
    if loss > CLEARLY_WORSE * ruled or guessing - loss < BLIND * (guessing - ruled):
        return None
    held = [strength(each, cells[:, rows:]) for each in [(), *conditions]]
    chances = layer.loss.expected(layer.weights.T @ np.array(held, np.float32))
    wanted = np.hstack(
        [known, SMOOTHER_SHARE * smoothed + (1 - SMOOTHER_SHARE) * chances]
    )
    counts = sample.counts[sources]
    counts = np.append(sample.counts, counts * (MADE_UP_WEIGHT * total / counts.sum()))
    order = generator.permutation(len(counts))
    wanted = wanted.take(order, axis=1)
    places = np.append(sample.places, np.full(len(sources), -1))[order]
    cells, counts = cells.take(order, axis=1), counts[order]
    larger = Sample(cells, wanted.argmax(axis=0), counts, sample.classes, places)
    return larger, layer.loss.aimed_at(wanted, counts)


def _blends(
    sample: Sample,
    columns: tuple[TableColumn, ...],
    sources: NDArray[np.intp],
    generator: np.random.Generator,
) -> Cells:
    """Move rows towards a mate, often of their class, and take some cells from it."""
    rows, size = len(sample.counts), len(sources)
    by_class = np.argsort(sample.targets, kind="stable")
    ordered, own = sample.targets[by_class], sample.targets[sources]
    kin = generator.integers(ordered.searchsorted(own), ordered.searchsorted(own + 1))
    anyone = generator.integers(rows, size=size)
    mates = by_class[np.where(generator.random(size) < 0.5, anyone, kin)]
    cells, others = sample.cells[:, sources], sample.cells[:, mates]
    shares = generator.random(size) / 2
    for column, values, ones, twos in zip(
        columns, sample.cells, cells, others, strict=True
    ):
        if (
            not (column.levels or is_unordered(column))
            and len(np.unique(values)) > FEW_VALUES
        ):
            np.copyto(ones, ones * (1 - shares) + twos * shares, where=~np.isnan(twos))
    return np.where(generator.random(cells.shape) < SWAP_CHANCE, others, cells)


def _points(table: Cells, real: int, columns: tuple[TableColumn, ...]) -> Singles:
    """Place rows in a space where all columns have a like spread on the real rows."""
    axes = []
    for column, cells in zip(columns, table, strict=True):
        missing = np.isnan(cells)
        values = np.sort(cells[:real][~missing[:real]])
        if is_unordered(column):
            labels, sizes = np.unique(values, return_counts=True)
            common = labels[np.argsort(-sizes, kind="stable")[:MOST_INDICATORS]]
            axes += list(1.2 * (cells == common[:, None]))
        elif len(values) and values[0] < values[-1]:
            ranks = values.searchsorted(cells) + values.searchsorted(cells, "right")
            scaled = cells / np.abs(values).max()
            usual = scaled[:real][~missing[:real]]
            scores = ((scaled - usual.mean()) / (usual.std() or 1)).clip(-3, 3)
            both = (ranks / len(values) - 1) * np.sqrt(3) + scores
            axes.append(np.where(missing, 0, both / 2))
        axes.append(0.7 * missing)
    return np.array(axes, np.float32).T


def _smoothed(points: Singles, known: Singles, counts: Floats) -> tuple[Singles, float]:
    """Fit kernel ridge regression to the first points, and label the others.

    Also give the log loss of leaving out each of the first in turn.
    """
    real, squares = len(counts), (points**2).sum(axis=1)
    gaps = squares[:real, None] + squares - 2 * points[:real] @ points.T
    distances = np.sqrt(gaps.clip(0, out=gaps), out=gaps)
    np.fill_diagonal(distances, 0)
    kernel = np.exp(distances / -(2 * distances[:, :real].mean() or 1))
    inverse = np.linalg.inv(kernel[:, :real] + np.diag(KERNEL_RIDGE / counts))
    prior = known.mean(axis=1, keepdims=True)
    duals = (known - prior) @ inverse
    left_out = known - duals / inverse.diagonal()
    losses = [
        -np.log((softmax(left_out * heat)[0] * known).sum(axis=0) + 1e-4) @ counts
        for heat in TEMPERATURES
    ]
    scores = duals.astype(np.float32) @ kernel[:, real:] + prior
    return softmax(scores * TEMPERATURES[np.argmin(losses)])[0], min(losses)
