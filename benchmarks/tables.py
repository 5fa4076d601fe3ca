"""RuleNet beside other learners on real tables, by 5-fold cross-validation.

python benchmarks/tables.py FOLDER [--regress] [--models NAME ...] [--files NAME ...]
python benchmarks/tables.py --rows 100000 [--models NAME ...]

A folder that holds the twelve tables of docs/tables.md gives those, or with `--regress`
its two. Any other gives all its files. `--rows` times one fit on a made-up table.
"""

import argparse
import resource
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.impute import SimpleImputer
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import rulenet as rn

TWELVE = {
    "vote.arff": {},
    "heart.c.arff": {},
    "kr.vs.kp.arff": {},
    "car.arff": {},
    "tic-tac-toe.arff": {},
    "snp_het_train.txt": {},
    "gametes_missing.tsv.gz": {},
    "hcc_data.csv": {"ignore": "InstanceID"},
    "agaricus-lepiota.data": {"target": "edibility"},
    "breast-cancer-wisconsin.data": {"ignore": "column_1"},
    "mux11.txt": {},
    "monks-1.train": {"target": "class", "ignore": "ID"},
}
OPTIONS = TWELVE | {
    "wine.arff": {"target": "class"},
    "spectf.test.arff": {"target": "OVERALL_DIAGNOSIS"},
}
REGRESSIONS = "autompg.arff", "abalone.csv"
MODELS = "rulenet", "sharp", "forest", "tree", "boosting", "rulefit", "figs", "xcsf"
LEAST_CHANCE = 1e-3  # Log loss is clipped here, since a forest can say 0.


class Xcsf:
    """Supervised xcsf with interval rules, whose outputs stand for chances."""

    def __init__(self, regress):
        self.regress = regress

    def fit(self, X, y):
        import xcsf

        self.scale = make_pipeline(SimpleImputer(), MinMaxScaler(clip=True)).fit(X)
        inputs = np.ascontiguousarray(self.scale.transform(X))
        if self.regress:
            self.low, self.span = y.min(), np.ptp(y)
            outputs = (y[:, None] - self.low) / self.span
        else:
            self.classes_ = np.unique(y)
            outputs = (y[:, None] == self.classes_).astype(float)
        self.model = xcsf.XCS(
            x_dim=inputs.shape[1],
            y_dim=outputs.shape[1],
            n_actions=1,
            omp_num_threads=1,
            random_state=1,
            pop_size=1000,
            max_trials=10_000,
            perf_trials=10_000,
            condition={
                "type": "hyperrectangle_csr",
                "args": {"min": 0, "max": 1, "spread_min": 1},
            },
            prediction={"type": "nlms_linear"},
        )
        self.model.fit(inputs, outputs, verbose=False)
        self.cover = outputs.mean(axis=0)
        return self

    def predict(self, X):
        return self._outputs(X)[:, 0] * self.span + self.low

    def predict_proba(self, X):
        chances = self._outputs(X).clip(1e-9)
        return chances / chances.sum(axis=1, keepdims=True)

    def _outputs(self, X):
        inputs = np.ascontiguousarray(self.scale.transform(X))
        return self.model.predict(inputs, cover=self.cover)


def make(name, regress):
    kind = "Regressor" if regress else "Classifier"
    if name in ("rulenet", "sharp"):
        return getattr(rn, f"RuleNet{kind}")(soft=name == "rulenet", random_state=0)
    if name == "forest":
        return getattr(ensemble, f"RandomForest{kind}")(random_state=0)
    if name == "tree":
        return getattr(tree, f"DecisionTree{kind}")(max_leaf_nodes=30, random_state=0)
    if name == "boosting":
        return getattr(ensemble, f"HistGradientBoosting{kind}")(random_state=0)
    if name == "xcsf":
        return Xcsf(regress)
    import imodels

    family = "RuleFit" if name == "rulefit" else "FIGS"
    model = getattr(imodels, family + kind)(max_rules=30, random_state=0)
    if name == "rulefit" and not regress:
        model = OneVsRestClassifier(model)  # It knows only two classes.
    return make_pipeline(SimpleImputer(), model)


def trial(name, regress, X, y, train, test):
    """Fit once, and measure."""
    model = make(name, regress)
    rows = X.iloc if name in ("rulenet", "sharp") else pd.get_dummies(X).to_numpy(float)
    seen, began = rows[train], process_time()
    model.fit(seen, y[train])
    figures = {"seconds": process_time() - began}
    if name in ("rulenet", "sharp"):
        figures["rules"] = len(model.rules()) - 1
    if regress:
        return figures | {"score": r2_score(y[test], model.predict(rows[test]))}
    chances = model.predict_proba(rows[test])
    is_right = y[test, None] == np.unique(y[train])
    return figures | {
        "score": is_right[np.arange(len(test)), chances.argmax(axis=1)].mean(),
        "log loss": -np.log((chances * is_right).sum(axis=1).clip(LEAST_CHANCE)).mean(),
    }


def compare(folder, files, models, regress):
    if not files:
        files = REGRESSIONS if regress else TWELVE
        if not all((folder / file).exists() for file in files):
            files = sorted(path.name for path in folder.iterdir())
    results = []
    for file in files:
        X, y = rn.read_table(folder / file, **OPTIONS.get(file, {}))
        y = y.to_numpy(float) if regress else pd.factorize(y, sort=True)[0]
        folds = (KFold if regress else StratifiedKFold)(5, shuffle=True, random_state=0)
        results += [
            {"file": file, "model": name} | trial(name, regress, X, y, *fold)
            for fold in folds.split(X, y)
            for name in models
        ]
    means = pd.DataFrame(results).groupby(["file", "model"], sort=False).mean()
    for figure in means:
        table = means[figure].unstack().dropna(axis=1)
        table.loc["mean"] = table.mean()
        print(f"\n{figure}\n{table.round(4).to_string()}")


def large(rows, models):
    """Fit 50 columns, of which eight decide a noisy class."""
    generator = np.random.default_rng(0)
    X = generator.standard_normal((rows + 20_000, 50))
    a, b, c, d, e, f, g, h = X.T[:8]
    odds = 2 * a * b + c + np.sin(2 * d) + 3 * ((e > 0.5) & (f < 0)) - np.abs(g) + h / 2
    y = odds + generator.logistic(size=len(X)) > 0
    for name in models:
        model, before, began = make(name, False), peak(), process_time()
        model.fit(X[:rows], y[:rows])
        print(
            f"{name}: {process_time() - began:.1f} s, memory {peak() - before:+,} MB,"
            f" accuracy {model.score(X[rows:], y[rows:]):.4f}"
        )


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--regress", action="store_true")
    parser.add_argument("--files", nargs="+")
    parser.add_argument("--models", nargs="+", choices=MODELS)
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    if not options.folder and not options.rows:
        parser.error("give a folder, or --rows")
    warnings.simplefilter("ignore")
    sample = np.random.default_rng(0).random((60, 3))
    rn.RuleNetRegressor().fit(sample, sample.sum(axis=1))  # Compile.
    if options.rows:
        large(options.rows, options.models or ["rulenet", "forest"])
    else:
        compare(
            options.folder, options.files, options.models or MODELS, options.regress
        )
