"""RuleNet beside InterpretML's EBM on the real tables of PMLB.

python benchmarks/committee.py FOLDER [--half tuning|report] [--models NAME ...]
python benchmarks/committee.py --tiny

FOLDER holds PMLB's files, such as adult.tsv.gz. Each table is split once: at most 1,500
rows to learn from, and at most 4,000 others to test on. `--cache` names a folder in
which the peers' results are kept.
"""

import argparse
import json
import warnings
from pathlib import Path
from time import process_time

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import train_test_split

import rulenet as rn

# No made-up table, and no second copy of one. The halves take the names in turn.
CLASSES = """adult analcatdata_lawsuit australian backache biomed breast-cancer breast-w
bupa churn cmc coil2000 colic credit-g diabetes dis flare glass2 haberman heart-c
hepatitis hungarian hypothyroid ionosphere magic phoneme profb saheart sonar spambase
spectf titanic tokyo1 vote wdbc wine-quality-red yeast"""
NUMBERS = """1027_ESL 1028_SWD 1029_LEV 1030_ERA 195_auto_price 197_cpu_act 201_pol
218_house_8L 230_machine_cpu 294_satellite_image 503_wind 505_tecator 519_vinnie
522_pm10 537_houses 547_no2 556_analcatdata_apnea2 560_bodyfat 574_house_16H
666_rmftsa_ladata 690_visualizing_galaxy 695_chatfield_4 712_chscase_geyser1
wine_quality_red"""
PEERS = "ebm", "lightgbm"
SETTINGS = {"rulenet": {}, "by-hand": {"max_rules": 8, "soft": False}}
MOST_TRAINING, MOST_TESTING = 1500, 4000


def make(name, regress, seed=0):
    kind = "Regressor" if regress else "Classifier"
    if name == "ebm":
        from interpret import glassbox

        family = getattr(glassbox, f"ExplainableBoosting{kind}")
        return family(outer_bags=2, interactions=10, n_jobs=1, random_state=seed)
    if name == "lightgbm":
        import lightgbm

        return getattr(lightgbm, f"LGBM{kind}")(n_jobs=1, verbose=-1, random_state=seed)
    return getattr(rn, f"RuleNet{kind}")(random_state=seed, **SETTINGS[name])


def tables(folder, half):
    """Yield each table's name, whether its target is a number, and the table."""
    for regress, names in enumerate([CLASSES, NUMBERS]):
        for name in names.split()[half == "report" :: 2]:
            yield name, bool(regress), pd.read_csv(folder / f"{name}.tsv.gz", sep="\t")


def split(table, regress, seed=0):
    """Give rows to learn from and to test on. The commonest class faces the rest."""
    y = table["target"].to_numpy(float)
    y = y if regress else y != table["target"].mode()[0]
    learned = min(len(y) * 2 // 3, MOST_TRAINING)
    return train_test_split(
        table.drop(columns="target").to_numpy(float),
        y,
        train_size=learned,
        test_size=min(len(y) - learned, MOST_TESTING),
        stratify=None if regress else y,
        random_state=seed,
    )


def risks(model, regress, X):
    return model.predict(X) if regress else model.predict_proba(X)[:, 1]


def trial(name, regress, parts, seeds):
    X, unseen, y, truth = parts
    model, began = make(name, regress), process_time()
    model.fit(X, y)
    figures = {"seconds": process_time() - began}
    found = risks(model, regress, unseen)
    figures["score"] = (r2_score if regress else roc_auc_score)(truth, found)
    if name in PEERS:
        return figures
    conditions = model.rules()["condition"][1:]
    figures["rules"] = len(conditions)
    figures["tests"] = sum(text.count(" and ") + 1 for text in conditions)
    if seeds > 1:
        others = (make(name, regress, seed).fit(X, y) for seed in range(1, seeds))
        every = np.array([found, *(risks(each, regress, unseen) for each in others)])
        riskiest = np.argsort(-every, kind="stable")[:, : len(unseen) // 5]
        votes = np.bincount(riskiest.ravel())
        figures["agreement"] = (votes == seeds).sum() / riskiest.shape[1]
    return figures


def compare(every_table, models, seeds, cache):
    results = []
    for table_name, regress, table in every_table:
        parts = split(table, regress)
        for name in models:
            kept = cache / f"{table_name}.{name}" if cache and name in PEERS else None
            if kept and kept.exists():
                figures = json.loads(kept.read_text("utf-8"))
            else:
                figures = trial(name, regress, parts, seeds)
            if kept:
                kept.write_text(json.dumps(figures), "utf-8")
            measure = "R²" if regress else "AUC"
            results.append(
                {"measure": measure, "table": table_name, "model": name} | figures
            )
    frame = pd.DataFrame(results).set_index(["measure", "table", "model"])
    print(frame["score"].unstack().round(3).to_string(), end="\n\n")
    print(frame.groupby(["measure", "model"]).mean().round(4).to_string())


def made_up():
    table = pd.DataFrame(np.random.default_rng(0).random((150, 3)))
    total = table.sum(axis=1)
    yield "sum", True, table.assign(target=total)
    yield "large sum", False, table.assign(target=total > 1.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--half", choices=["tuning", "report"], default="report")
    parser.add_argument("--models", nargs="+", choices=[*SETTINGS, *PEERS])
    parser.add_argument("--seeds", type=int, default=1, help="5 measures agreement")
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    if not options.folder and not options.tiny:
        parser.error("give a folder, or --tiny")
    warnings.simplefilter("ignore")
    for _, is_number, small in made_up():  # Compile.
        trial("rulenet", is_number, split(small, is_number), 1)
    if options.tiny:
        compare(made_up(), SETTINGS, 2, None)
    else:
        chosen = options.models or [*SETTINGS, *PEERS]
        compare(
            tables(options.folder, options.half), chosen, options.seeds, options.cache
        )
