"""More rows for a small table: made-up ones, labelled by smoother models.

A few rules chosen on a few rows follow their accidents, which an ensemble averages out.
Rules that must also agree with an ensemble on the rows in between do so less.
"""

import numpy as np
from numpy.typing import NDArray

from rulenet.estimators.columns import Cells, TableColumn
from rulenet.estimators.net.conditions import Conjunction, Floats, strength
from rulenet.estimators.net.growth import Growth
from rulenet.estimators.net.library import is_unordered, may_be_codes
from rulenet.estimators.net.losses import Loss, NormalLoss
from rulenet.estimators.net.output import Layer
from rulenet.estimators.net.sample import Sample
from rulenet.estimators.net.screening import FEW_VALUES
from rulenet.estimators.net.teachers import Opinion, additive_model, kernel_model

MOST_EVIDENCE = 1500  # The loss of guessing, in nats. Rare events give little a row.
MOST_ROWS, MOST_FOR_A_KERNEL, MOST_COLUMNS, MOST_CLASSES = 20_000, 2000, 200, 50
MADE_UP_ROWS = 1500
MADE_UP_WEIGHT = 15  # Beside all real rows. It is 1 in a table too long for a kernel.
RULES_SHARE = 0.15  # Of their labels. The teachers give the rest.
SWAP_CHANCE = 0.2
# A teacher is not heard if its loss is so many times that of the rules, which flatters
# them, or if it finds less than a share of what they find.
WORSE_FOR_CLASSES, WORSE_FOR_NUMBERS, BLIND = 1.3, 6, 0.55
LUCKY_GAIN = 1.0  # On noise a teacher seldom removes so much loss from left-out rows.


def distilled(
    sample: Sample, columns: tuple[TableColumn, ...], growth: Growth
) -> tuple[Sample, Loss] | None:
    """Enlarge a small sample, unless no teacher has anything to add to the rules."""
    rows, total, layer = len(sample.counts), sample.counts.sum(), growth.layer
    evidence = layer.loss.of_guessing() * layer.loss.noise
    is_short = rows <= MOST_FOR_A_KERNEL and total <= 2 * MOST_FOR_A_KERNEL
    if not is_short and (
        rows > MOST_ROWS or evidence > MOST_EVIDENCE or layer.loss.outputs > 1
    ):
        return None
    if len(columns) > MOST_COLUMNS or sample.classes > MOST_CLASSES:
        return None
    generator = np.random.default_rng(0)  # The rows are a grid, and no search.
    sources = np.arange(max(MADE_UP_ROWS, rows)) % rows
    cells = np.hstack([sample.cells, _blends(sample, columns, sources, generator)])
    if not (opinions := _opinions(cells, columns, growth)):
        return None
    held = [strength(rule.condition, cells[:, rows:]) for rule in growth.rules]
    scores = layer.weights.T @ np.array([np.ones(len(sources)), *held], np.float32)
    trust = np.array([each.loss for each in opinions]) ** -3.0
    taught = np.average([each.expected[:, rows:] for each in opinions], 0, trust)
    taught += RULES_SHARE * (layer.loss.expected(scores) - taught)
    wanted = np.hstack([layer.loss.wanted, taught])
    counts = sample.counts[sources]
    counts = np.append(
        sample.counts,
        counts * ((MADE_UP_WEIGHT if is_short else 1) * total / counts.sum()),
    )
    targets = wanted.argmax(axis=0) if sample.classes else wanted[0]
    places = np.append(sample.places, np.full(len(sources), -1))
    order = generator.permutation(len(counts))
    larger = Sample(cells, targets, counts, sample.classes, places).part(order)
    loss = layer.loss.aimed_at(wanted.take(order, axis=1), larger.counts)
    loss.is_calibrated = True  # Made-up rows have no noise, and would hide the real.
    return larger, loss


def _opinions(
    cells: Cells, columns: tuple[TableColumn, ...], growth: Growth
) -> list[Opinion]:
    """Ask the teachers, and give the opinions that are worth hearing."""
    layer, loss = growth.layer, growth.layer.loss
    guessing, ruled = loss.of_guessing(), layer.cost + layer.freedom()
    opinions, spreads = [], np.ones(len(columns))
    if loss.outputs == 1:
        opinion, spreads = additive_model(cells, columns, loss)
        opinions.append(opinion)
    if growth.is_chance():  # A kernel would take over the rules' luck with columns.
        return [each for each in opinions if guessing - each.loss > LUCKY_GAIN]
    by_rules = _spreads([rule.condition for rule in growth.rules], layer, len(columns))
    relevance = spreads / (spreads.sum() or 1) + by_rules / (by_rules.sum() or 1)
    if len(loss.counts) <= MOST_FOR_A_KERNEL:
        opinions += kernel_model(
            cells, columns, loss, relevance, min(ruled / guessing, 1)
        )
    limit = WORSE_FOR_NUMBERS * ruled
    if not isinstance(loss, NormalLoss):
        limit = min(WORSE_FOR_CLASSES * ruled, guessing - BLIND * (guessing - ruled))
    if growth.is_sparse():  # Then the rules are hardly flattered.
        luck = np.minimum(layer.worths()[1:], growth.search.library.usual_nats).sum()
        limit = min(limit, ruled + luck)
    return [each for each in opinions if 0 < each.loss <= limit]


def _spreads(conditions: list[Conjunction], layer: Layer, columns: int) -> Floats:
    """Give the spread of scores that the rules on each column make."""
    spreads = np.zeros(columns)
    sizes = layer.held.std(axis=1) * np.linalg.norm(layer.weights, axis=1)
    for condition, size in zip(conditions, sizes[1:], strict=True):
        spreads[[test.column for test in condition]] += size**2
    return np.sqrt(spreads)


def _blends(
    sample: Sample,
    columns: tuple[TableColumn, ...],
    sources: NDArray[np.intp],
    generator: np.random.Generator,
) -> Cells:
    """Move rows towards a mate, often of a like target, and take some of its cells."""
    rows, size = len(sample.counts), len(sources)
    by_target = np.argsort(sample.targets, kind="stable")
    ordered, own = sample.targets[by_target], sample.targets[sources]
    spread = 0 if sample.classes else rows // 10
    first = (ordered.searchsorted(own) - spread).clip(0)
    kin = generator.integers(
        first, (ordered.searchsorted(own, "right") + spread).clip(max=rows)
    )
    anyone = generator.integers(rows, size=size)
    mates = by_target[np.where(generator.random(size) < 0.5, anyone, kin)]
    cells, others = sample.cells[:, sources], sample.cells[:, mates]
    shares = generator.random(size) / 2
    for column, values, ones, twos in zip(
        columns, sample.cells, cells, others, strict=True
    ):
        if (
            not (column.levels or is_unordered(column) or may_be_codes(column, values))
            and len(np.unique(values)) > FEW_VALUES
        ):
            np.copyto(ones, ones * (1 - shares) + twos * shares, where=~np.isnan(twos))
    return np.where(generator.random(cells.shape) < SWAP_CHANCE, others, cells)
