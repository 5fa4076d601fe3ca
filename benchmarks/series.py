"""How good RuleNetForecaster's predictions and intervals are.

    python benchmarks/series.py [FILE...] [--lags N] [--seeds N] [--tiny]

Each file is tested one step ahead as by `rulenet fit FILE --lags N`, and its intervals
on forecasts from its last third. With no file, intervals are tested on made-up series.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from rulenet import RuleNetForecaster
from rulenet.workflows.examples import TrainingFile
from rulenet.workflows.facts import plain
from rulenet.workflows.series_fitting import fit_and_test
from rulenet.workflows.series_roles import Choices

AHEAD = 1, 7, 28
STARTS = 25
LEVEL = 0.9


def made_up(kind: str, size: int, random: np.random.Generator) -> pd.Series:
    days = pd.date_range("2020-01-01", periods=size)
    noise, step = random.normal(size=size), np.arange(size)
    week = np.array([1, 0.9, 0.9, 1, 1.2, 1.6, 0.4])[days.day_of_week]
    values = {
        "noise": noise,
        "heavy tails": random.standard_t(3, size),
        "random walk": noise.cumsum(),
        "autoregression": pd.Series(noise).ewm(alpha=0.2, adjust=False).mean(),
        "growth and week": (50 + step / 4) * week * np.exp(noise / 15),
        "counts": random.poisson(6 * week),
        "a third absent": np.where(
            random.random(size) < 1 / 3, np.nan, 9 * week + noise
        ),
    }[kind]
    return pd.Series(np.asarray(values, float), days)


def coverage(y: pd.Series, lags: int, seed: int) -> dict[str, float]:
    """Learn from two thirds, and forecast from starts all over the rest."""
    cut = 2 * len(y) // 3
    model = RuleNetForecaster(lags=lags, random_state=seed).fit(y[:cut])
    hits: dict[int, list[bool]] = {ahead: [] for ahead in AHEAD}
    known = np.flatnonzero(y.notna()) + 1
    known = known[(known >= cut) & (known <= len(y) - AHEAD[-1])]
    for start in known[:: len(known) // STARTS + 1]:
        ends = model.forecast(AHEAD[-1], y[:start], interval=LEVEL)
        for ahead, found in hits.items():
            _, low, high = ends.iloc[ahead - 1]
            if not np.isnan(value := y.iloc[start + ahead - 1]):
                found.append(low <= value <= high)
    return {f"{ahead} ahead": float(np.mean(found)) for ahead, found in hits.items()}


def of_file(path: Path, lags: int, seed: int) -> dict[str, object]:
    file = TrainingFile.read(path, None, (), is_series=True)
    model = RuleNetForecaster(lags=lags, random_state=seed)
    found = fit_and_test(model, file, Choices(), lambda *_: None, lambda: None, False)
    facts = plain(found.facts)
    return {
        "series": path.stem,
        "rules": facts["rules"],
        "of last value's": facts["rmse"] / facts["baseline_rmse"],
        "of autoregression's": facts["rmse"] / facts["autoregression_rmse"],
        "coverage": facts["interval_coverage"],
    } | coverage(file.frame[file.source.target].astype(float), lags, seed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--lags", type=int, default=12)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--size", type=int, default=450)
    parser.add_argument("--tiny", action="store_true")
    given = parser.parse_args()
    seeds = range(1 if given.tiny else given.seeds)
    kinds = ["noise", "heavy tails", "random walk", "autoregression"]
    kinds += ["growth and week", "counts", "a third absent"]
    rows = [
        of_file(path, given.lags, seed) for path in given.files for seed in seeds
    ] or [
        {"series": kind}
        | coverage(
            made_up(kind, given.size, np.random.default_rng(seed)), given.lags, seed
        )
        for kind in (kinds[-1:] if given.tiny else kinds)
        for seed in seeds
    ]
    table = pd.DataFrame(rows).groupby("series", sort=False).mean()
    print(table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n\n")


if __name__ == "__main__":
    main()
