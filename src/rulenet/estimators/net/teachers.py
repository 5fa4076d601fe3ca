"""Two smooth models that no one could read, but that are steadier than a few rules.

Each learns from the first, real, rows of `cells` and gives its opinion of all the rows.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

from rulenet.estimators.columns import Cells, TableColumn
from rulenet.estimators.net.conditions import Floats, Singles
from rulenet.estimators.net.library import is_unordered, may_be_codes
from rulenet.estimators.net.losses import Loss, NormalLoss, softmax
from rulenet.estimators.net.output import Layer

MOST_PIECES, MOST_TERMS = 8, 300  # Of one column's curve, and of all together.
MOST_INDICATORS = 32  # For one column.
ROUNDS = 4
CODE_SCALE = 0.3
DEGREES = 1.5  # How firmly each column's variance is held to the common one.
KERNEL_RIDGE = 0.1
WIDTH = 2  # Of the kernel, in mean distances between rows.
TEMPERATURES = np.geomspace(1, 20, 12, dtype=np.float32)


class Opinion(NamedTuple):
    expected: Singles  # Each row's number, or its chance of each class.
    loss: float  # On the real rows, each predicted without itself.


def additive_model(
    cells: Cells, columns: tuple[TableColumn, ...], loss: Loss
) -> tuple[Opinion, Floats]:
    """Fit a broken line to each column. Also give each column's spread."""
    real = len(loss.counts)
    blocks, sources = _blocks(cells, columns, real)
    owners = np.repeat(np.arange(len(blocks)), list(map(len, blocks)))
    terms = np.concatenate(blocks).astype(np.float32)
    terms -= terms[:, :real].mean(axis=1, keepdims=True)
    prior = (5 if isinstance(loss, NormalLoss) else 15) / max(len(columns), 5)
    noise, loss = loss.noise, copy(loss)
    layer = Layer.of(loss, terms[:, :real], 1 / prior).refit(2)
    for _ in range(ROUNDS):  # MacKay's updates, with a variance for each block.
        freedom = np.bincount(owners, (1 - layer.ridges * layer.variances())[1:, 0])
        squares = np.bincount(owners, layer.weights[1:, 0] ** 2)
        common = (squares.sum() + 0.3 * prior) / (freedom.sum() + 0.3)
        layer.ridges[1:, 0] = ((freedom + DEGREES) / (squares + DEGREES * common))[
            owners
        ]
        loss.calibrate(layer.scores, freedom.sum() / 2)
        layer = Layer(loss, layer.held, layer.ridges, layer.weights).refit(1, 0)
    effects = layer.weights[1:] * terms
    is_own = sources[owners] == np.arange(len(columns))[:, None]
    spreads = (is_own @ effects[:, :real]).std(axis=1)
    expected = loss.expected(layer.weights[:1] + effects.sum(axis=0))
    left_out = loss(layer.left_out_scores()).loss * loss.noise / noise
    return Opinion(expected, left_out), spreads


def _blocks(
    cells: Cells, columns: tuple[TableColumn, ...], real: int
) -> tuple[list[Floats], NDArray[np.intp]]:
    """Give each column's terms, and if there is room those of codes as categories.

    Also give the column of each block of terms.
    """
    pieces = min(max(MOST_TERMS // len(columns) - 1, 1), MOST_PIECES)
    blocks = [_terms(*each, real, pieces) for each in zip(cells, columns, strict=True)]
    codes: dict[int, NDArray[Any]] = {
        place: CODE_SCALE * _indicators(cells[place], known[~np.isnan(known)])
        for place, known in enumerate(cells[:, :real])
        if len(blocks[place]) > 1 and may_be_codes(columns[place], known)
    }
    if sum(map(len, [*blocks, *codes.values()])) > MOST_TERMS:
        codes = {}
    return [*blocks, *codes.values()], np.array([*range(len(columns)), *codes])


def _terms(cells: Cells, column: TableColumn, real: int, pieces: int) -> Floats:
    """Give a column's indicators, or ramps between its quantiles and a line."""
    missing = np.isnan(cells)
    values = np.sort(cells[:real][~missing[:real]])
    terms: NDArray[Any] = np.zeros((0, len(cells)))
    if is_unordered(column):
        terms = _indicators(cells, values) * 0.7
    elif len(values) and values[0] < values[-1]:
        knots = np.unique(values[np.arange(pieces + 1) * (len(values) - 1) // pieces])
        cells = np.where(
            missing, values[len(values) // 2], cells.clip(knots[0], knots[-1])
        )
        ramps = ((cells / 2 - knots[:-1, None] / 2) / np.diff(knots / 2)[:, None]).clip(
            0, 1
        )
        terms = ramps / np.sqrt(len(ramps))
        if len(ramps) > 1:
            terms = np.vstack(
                [terms, (_standard(cells, values) / 3.5 + ramps.mean(axis=0)) / 3]
            )
    return np.vstack([terms, missing * 0.7]) if len(values) < real else terms


def kernel_model(
    cells: Cells,
    columns: tuple[TableColumn, ...],
    loss: Loss,
    relevance: Floats,
    noise: float,
) -> list[Opinion]:
    """Fit kernel ridge regression, with columns scaled by their `relevance`.

    `noise` is the share of the target's variance that is thought to be noise.
    """
    real, known = len(loss.counts), loss.wanted
    axes = [
        _axes(cells[c], column, real) * np.sqrt(relevance[c])
        for c, column in enumerate(columns)
    ]
    points = np.concatenate(axes).astype(np.float32)
    squares = np.einsum("an,an->n", points, points)
    kernel = (-2 * points[:, :real].T) @ points
    kernel += squares
    kernel += squares[:real, None]
    np.sqrt(np.maximum(kernel, 0, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    kernel *= -1 / (WIDTH * kernel[:, :real].mean() or 1)
    np.exp(kernel, out=kernel)
    matrix = kernel[:, :real].copy()
    ridges = (KERNEL_RIDGE * noise + 0.01) / loss.counts
    matrix.flat[:: real + 1] += ridges
    factor, failure = lapack.spotrf(matrix.T, overwrite_a=True)
    if failure:  # Rounding has made the matrix singular.
        return []
    root, _ = lapack.strtri(factor, overwrite_c=True)  # Its square is the inverse.
    usual = (known @ loss.counts / loss.counts.sum())[:, None]
    duals = (known - usual) @ root @ root.T
    leverages = (1 - ridges * np.einsum("ij,ij->i", root, root)) / loss.counts.clip(1)
    left_out = known - ridges * duals / (1 - leverages)
    scores = np.hstack([left_out, duals @ kernel[:, real:] + usual])
    if isinstance(loss, NormalLoss):
        return [Opinion(scores, loss(left_out).loss)]
    return [_as_chances(scores, usual, loss)]


def _as_chances(scores: Singles, usual: Singles, loss: Loss) -> Opinion:
    """Turn the kernel's shares into chances, as sharp as suits the left-out rows."""
    real = len(loss.counts)

    def sharpened(scores: Singles, heat: np.float32) -> Singles:
        return softmax(np.log(usual + np.float32(1e-9)) + (scores - usual) * heat)[0]

    losses = [
        -np.log((sharpened(scores[:, :real], heat) * loss.wanted).sum(axis=0) + 1e-4)
        @ loss.counts
        for heat in TEMPERATURES
    ]
    return Opinion(
        sharpened(scores, TEMPERATURES[np.argmin(losses)]), float(min(losses))
    )


def _axes(cells: Cells, column: TableColumn, real: int) -> Floats:
    """Place a column's cells on axes, such that all columns have a like spread."""
    missing = np.isnan(cells)
    values = np.sort(cells[:real][~missing[:real]])
    axes = [0.7 * missing]
    if is_unordered(column):
        axes += list(1.2 * _indicators(cells, values))
    elif len(values) and values[0] < values[-1]:
        ranks = values.searchsorted(cells) + values.searchsorted(cells, "right")
        both = (ranks / len(values) - 1) * np.sqrt(3) + _standard(cells, values).clip(
            -3, 3
        )
        axes.append(np.where(missing, 0, both / 2))
    return np.array(axes[not missing.any() :]).reshape(-1, len(cells))


def _standard(cells: Cells, values: Floats) -> Floats:
    unit = np.abs(values).max()  # Squares of the values themselves could overflow.
    return (cells / unit - (values / unit).mean()) / ((values / unit).std() or 1)


def _indicators(cells: Cells, values: Floats) -> NDArray[np.bool_]:
    labels, sizes = np.unique(values, return_counts=True)
    return cells == labels[np.argsort(-sizes, kind="stable")[:MOST_INDICATORS], None]
