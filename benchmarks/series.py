"""One-step errors of RuleNetForecaster, as shares of those of two baselines.

    python benchmarks/series.py FILE... [--lags N]... [--seeds N]

Each file is tested as by `rulenet fit FILE --lags N`: in time order, on its later half.
"""

import argparse
from pathlib import Path

import pandas as pd

from rulenet import RuleNetForecaster
from rulenet.workflows.examples import TrainingFile
from rulenet.workflows.facts import plain
from rulenet.workflows.series_fitting import fit_and_test


def measure(path: Path, lags: int, seed: int) -> dict[str, object]:
    file = TrainingFile.read(path, None, (), is_series=True)
    model = RuleNetForecaster(lags=lags, random_state=seed)
    found = fit_and_test(model, file, None, lambda *_: None, lambda: None, staged=False)
    facts = plain(found.facts)
    return {
        "series": path.stem,
        "lags": lags,
        "rules": facts["rules"],
        "rmse": facts["rmse"],
        "of last value's": facts["rmse"] / facts["baseline_rmse"],
        "of autoregression's": facts["rmse"] / facts["autoregression_rmse"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--lags", action="append", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    given = parser.parse_args()
    rows = [
        measure(path, lags, seed)
        for path in given.files
        for lags in given.lags or [12]
        for seed in range(given.seeds)
    ]
    print(pd.DataFrame(rows).groupby(["series", "lags"]).mean().round(3).to_string())


if __name__ == "__main__":
    main()
