"""`rulenet fit` with RuleNet, and the commands that use its models."""

import csv
import os
import re
import signal
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.storage.sheets import defused
from rulenet.workflows import fitting, writing
from rulenet.workflows.fitting import MANY_ROWS

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    table = pd.DataFrame({"OrderID": [f"{i:04}" for i in range(200)]})
    table["code"] = random.choice(["007", "7", "A"], 200)
    table["size"] = random.integers(1, 40, 200) / 4
    table["price"] = 3 * table["size"] + 20 * (table["code"] == "007")
    table["late"] = np.where(table["code"] == "007", "yes", "no")
    table.to_csv("shop.csv", index=False)
    return table


@pytest.fixture(autouse=True)
def one_fold(monkeypatch):
    """Test on a fifth, as for a large table, which takes a third of the time."""
    monkeypatch.setattr(fitting, "MANY_ROWS", 0)


@pytest.fixture
def all_folds(one_fold, monkeypatch):
    monkeypatch.setattr(fitting, "MANY_ROWS", MANY_ROWS)


def frame(text):
    return pd.read_csv(StringIO(text), dtype={"OrderID": str})


@pytest.mark.usefixtures("all_folds")
def test_fit_says_what_it_chose_and_prints_the_saved_rules(run, shop):
    out, notes = run("fit shop.csv --ignore price --seed 0 --save model")
    assert not notes
    for line in [
        r"target +late  \(the last column",
        r"task +classify  \(the target is text",
        r"identifiers +OrderID: named as an identifier",
        r"test +5-fold cross-validation",
        r"accuracy +1.0000",
        rf"baseline +{(shop['late'] == 'no').mean():.4f}  \(always .* no\)",
    ]:
        assert re.search(line, out)
    whole = rn.RuleNetClassifier(random_state=0).fit(
        shop[["code", "size"]], shop["late"]
    )
    assert out.endswith(f"\n\n{whole}\n") and run("show model")[0] == f"{whole}\n"


@pytest.mark.parametrize(
    ("name", "values", "option", "task"),
    [
        ("y", [2, 4], "", "classify"),
        ("y", [2, 4], "--task regress", "regress"),
        ("y", [0.5, 1.5], "", "regress"),
        ("y", range(20), "", "regress"),
        ("y", range(20), "--task classify", "classify"),
        ("label", range(20), "", "classify"),
    ],
)
def test_the_task_follows_the_target(run, name, values, option, task):
    pd.DataFrame({"x": [*values] * 4, name: [*values] * 4}).to_csv("t.csv", index=False)
    facts, _ = run(f"fit t.csv {option} --set max_rules=1 --json")
    assert facts["task"] == task and facts["notes"]["task"]


def test_identifiers_are_left_out_and_measurements_are_not(run, shop):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"name": [f"p{i}" for i in range(200)]})
    table["user_id"] = random.integers(10**6, size=200)
    table["paid"] = random.permutation(200) * 37
    table["heat_index"] = random.integers(400, size=200)
    table["store_id"] = random.integers(12, size=200)
    table["year"] = range(1800, 2000)
    table["day"] = [f"{row % 28 + 1}/2/2024" for row in range(200)]
    table["version"] = [f"1.{row % 4 + 1}.{row % 5 + 1}" for row in range(200)]
    table.join(shop["late"]).to_csv("t.csv")
    facts, _ = run("fit t.csv --set max_rules=1 --json")
    assert list(facts["identifiers"]) == ["column_1", "name", "user_id"]
    facts, _ = run("fit t.csv --use name --use column_1 --set max_rules=1 --json")
    assert (list(facts["identifiers"]), facts["inputs"]) == (["user_id"], 8)


def test_an_identifier_in_the_last_column_is_not_the_target(run, shop):
    shop[["late", "code", "OrderID"]].to_csv("t.csv", index=False)
    assert "--target" in run("fit t.csv", 2)[1][0]
    Path("t.csv").write_text(Path("t.csv").read_text().replace("late", "Class"))
    assert run("fit t.csv --json")[0]["target"] == "Class"


def test_a_word_among_measurements_is_refused_until_it_is_explained(run, shop):
    shop.assign(size=shop["size"].astype(str).mask(shop.index == 4, "unk")).to_csv(
        "t.csv", index=False
    )
    assert re.search("'unk' in row 5.*--missing", run("fit t.csv", 2)[1][-1])
    assert not run("fit t.csv --missing unk --save model")[1]
    assert len(frame(run("predict model t.csv")[0])) == 200


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.usefixtures("all_folds")
def test_scores_come_from_unseen_rows(run, kind):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((150, 6)), columns=[*"abcdef"])
    table.assign(f=(table["f"] * 2).astype(kind)).to_csv("noise.csv", index=False)
    seen = []
    with pytest.MonkeyPatch.context() as patch:
        pair = fitting.against_constant
        patch.setattr("rulenet.workflows.background.spare_workers", lambda: 0)
        patch.setattr(
            fitting, "against_constant", lambda *a: seen.append(a) or pair(*a)
        )
        facts, _ = run("fit noise.csv --seed 0 --json")
    assert sorted(row for _, y, *_ in seen for row in y.index) == list(range(150))
    assert facts["accuracy"] < 0.65 if kind is int else facts["r2"] < 0.1


def test_a_large_table_is_tested_on_a_fifth(run, monkeypatch):
    monkeypatch.setattr(fitting, "MANY_ROWS", 200)
    facts, _ = run("fit shop.csv --json")
    assert (facts["test"], facts["tested_rows"]) == ("held-out rows", 40)


def test_values_are_read_as_in_training(run):
    run("fit shop.csv --ignore price --seed 0 --save model")
    Path("new.csv").write_text("size,code,OrderID\n1,7,01\n,007,02\n2,8,03\n")
    table = frame(run("predict model new.csv --keep OrderID --proba")[0])
    assert table["OrderID"].tolist() == ["01", "02", "03"]
    assert table["prediction"][:2].tolist() == ["no", "yes"]
    assert table["probability_yes"].gt(0.5).eq(table["prediction"] == "yes").all()


def test_a_point_is_read_as_in_training(run):
    rows = [f"1.{i}00,5;big\n{i},5;small\n" for i in range(10)]
    Path("t.csv").write_text("weight;class\n" + "".join(rows))
    run("fit t.csv --seed 0 --save model")
    Path("new.csv").write_text("weight;note\n1.500;a\n")
    assert run("predict model new.csv")[0] == "prediction\nbig\n"


@pytest.mark.usefixtures("all_folds")
def test_regression_is_scored_as_its_predictions_are(run, shop):
    facts, _ = run("fit shop.csv --target price --seed 0 --save model --json")
    assert facts["r2"] > 0.9
    assert facts["baseline_rmse"] == pytest.approx(shop["price"].std(), rel=0.02)
    errors = frame(run("predict model shop.csv")[0])["prediction"] - shop["price"]
    shop.rename(columns={"price": "cost"}).to_csv("t.csv", index=False)
    facts, _ = run("evaluate model t.csv --target cost --json")
    assert facts["rmse"] == pytest.approx((errors**2).mean() ** 0.5)
    assert facts["mae"] == pytest.approx(errors.abs().mean())
    assert facts["r2"] == pytest.approx(
        1 - (errors**2).mean() / shop["price"].var(ddof=0)
    )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # Of pandas' own calls.
@pytest.mark.parametrize("suffix", ["tsv.gz", "parquet", "xlsx"])
def test_every_format_gives_the_same_model(run, shop, suffix):
    write = {"parquet": shop.to_parquet, "xlsx": shop.to_excel}.get(
        suffix, lambda path, index: shop.to_csv(path, sep="\t", index=index)
    )
    write(f"shop.{suffix}", index=False)
    expected = run("fit shop.csv --seed 0 --save model")
    assert run(f"fit shop.{suffix} --seed 0") == expected
    assert run(f"predict model shop.{suffix}") == run("predict model shop.csv")


def test_an_estimator_fitted_in_python_reads_files(run, shop):
    X = shop[["size"]].assign(is_long=shop["code"] == "007")
    rn.RuleNetClassifier().fit(X, shop["late"] == "yes").save("model")
    X.assign(late=shop["late"] == "yes").to_csv("t.csv", index=False)
    assert run("evaluate model t.csv --json")[0]["accuracy"] == 1


def test_show_gives_each_class_a_column_and_can_stop_early(run):
    run("fit shop.csv --target code --seed 0 --save model")
    rules = rn.load("model").rules()
    table = frame(run("show model --csv")[0])
    assert table["weight_007"].tolist() == [w.get("007", 0) for w in rules["weights"]]
    text = run("show model --top 1")[0]
    assert rules["condition"][1] in text and f"{len(rules) - 2} more" in text


@pytest.mark.usefixtures("all_folds")
def test_many_classes_do_not_bury_the_scores(run, monkeypatch):
    monkeypatch.setattr("rulenet.cli.fitting.MOST_LINES", 3)
    monkeypatch.setattr("rulenet.workflows.report.curves.MOST_IN_MATRIX", 2)
    out, _ = run("fit shop.csv --target code --save model --report page.html")
    assert len(out.split("\n\n")[1].splitlines()) == len(rn.load("model").rules())
    assert "2 largest of 3" in Path("page.html").read_text("utf-8")


@pytest.mark.parametrize("columns", [slice(None), slice(1)])
def test_csv_is_written_as_pandas_writes_it(monkeypatch, columns):
    monkeypatch.setattr(writing, "BLOCK_CELLS", 7)
    table = pd.DataFrame(
        {
            "=a,b": ['say "hi"', None, "x,y", "two\nlines", " =1", "é"],
            "float": [0.1 + 0.2, np.nan, -2.0, 1e-12, 1e22, np.inf],
            "whole": pd.array([1, None, -3, 2**60, 0, 5]),
            "flag": [True, False] * 3,
            "mixed": [1, "a", None, -2.5, True, "-b"],
        }
    ).iloc[:, columns]
    expected = defused(table).to_csv(index=False, lineterminator="\n")
    assert "".join(writing.csv_blocks(table)) == expected


def test_users_text_stays_text(run, shop):
    odd = ["<script>alert(1)</script>", "[red]", "$x$", "=1+1", "{{7*7}}"]
    pd.DataFrame({odd[0]: odd * 10, odd[3]: odd * 10}).to_csv("t.csv", index=False)
    out, _ = run("fit t.csv --save model")
    assert all(text in out for text in odd)
    for line in "predict model t.csv --proba", "show model --csv":
        cells = {cell for row in csv.reader(StringIO(run(line)[0])) for cell in row}
        assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("options", ["", "--lags 2"])
@pytest.mark.parametrize("stage", [0, 1])
def test_ctrl_c_saves_only_a_model_that_has_learned(
    run, shop, monkeypatch, options, stage
):
    def press(progress, stages):
        pressing = [lambda *_: os.kill(os.getpid(), signal.SIGINT)]
        return [progress] * stage + pressing * (stages - stage)

    for module in "fitting", "series_fitting":
        monkeypatch.setattr(f"rulenet.workflows.{module}.shares", press)
    _, (note,) = run(f"fit shop.csv --target price {options} --save model", 130)
    if stage:
        assert "interrupted: saved model" in note
        assert len(frame(run("predict model shop.csv")[0])) == 200
    else:
        assert "nothing saved" in note and not Path("model").exists()


@pytest.mark.parametrize("target", ["price", "late"])
def test_a_frequent_word_among_numbers_is_refused_too(run, shop, target):
    prices = shop["price"].astype(object).mask(shop.index % 3 > 0, "unknown")
    shop.assign(price=prices).to_csv("shop.csv", index=False)
    assert "--missing" in run(f"fit shop.csv --target {target}", 2)[1][-1]


@pytest.mark.parametrize("name", ["", "Unnamed: 0"])
def test_the_index_of_a_sample_is_an_identifier(run, shop, name):
    sample = shop.sample(50, random_state=0)[["code", "late"]]
    sample.to_csv("shop.csv", index_label=name)
    assert run("fit shop.csv --json")[0]["inputs"] == 1


def test_a_setting_keeps_its_capitals(run):
    run("fit shop.csv --target code --set class_weight={'A':2} --save model")
    assert rn.load("model").class_weight == {"A": 2}


def test_a_folder_that_takes_no_file_is_refused_before_reading(run, monkeypatch):
    def refuse(**_):
        raise OSError

    monkeypatch.setattr("rulenet.storage.outputs.TemporaryFile", refuse)
    assert "cannot write model" in run("fit absent.csv --save model", 2)[1][0]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit absent.csv --save no/model", "folder does not exist"),
        ("fit absent.csv --report no/page.html", "folder does not exist"),
        ("fit shop.csv --report shop.csv", ".html"),
        ("fit shop.csv --report page --save page", "overwrite"),
        ("fit shop.csv --task regress", "'late' is text"),
        ("fit shop.csv --task sort", "classify"),
        ("fit shop.csv --learner xcs --task regress", "only classifies"),
        ("fit shop.csv --learner rulenet --trials 5", "classifier system"),
        ("fit shop.csv --set population_size=5", "--learner"),
        ("fit shop.csv --set max_rules=0", "max_rules must be"),
        ("fit shop.csv --set random_state=x", "random_state must be"),
        ("fit shop.csv --learner rulnet", "did you mean 'rulenet'"),
        ("fit shop.csv --use cod", "'cod'"),
        ("fit shop.csv --ignore code --ignore size --ignore price", "--lags"),
        ("fit shop.csv --time code", "a date or a number in every row"),
        ("fit shop.csv --group cod", "no column 'cod'"),
        ("fit shop.csv --group code --lags 2", "--series"),
        ("fit shop.csv --monotone size", "COLUMN=VALUE"),
        ("fit shop.csv --monotone size=higher", "COLUMN=up"),
        ("fit shop.csv --monotone siz=up", "did you mean 'size'"),
        ("fit shop.csv --monotone size=up --learner xcs", "is for rulenet"),
        ("fit shop.csv --order code=7,A", "lacks '007'"),
        ("fit shop.csv --recall 0.9 --cost 5", "give one"),
        ("fit shop.csv --recall yess=0.9", "did you mean 'yes'"),
        ("fit shop.csv --recall 90", "recall must be"),
        ("fit shop.csv --cut-off high", "takes a number"),
        ("fit shop.csv --cut-off 0.2 --target price", "two classes"),
        ("fit shop.csv --fix 1", "--rules"),
        ("fit shop.csv --rules absent.txt", "absent.txt"),
        ("predict model shop.csv --proba", "predicts a number"),
        ("predict model shop.csv --ahead 2", "--lags"),
        ("evaluate model shop.csv --target size", "an input"),
        ("show model --plot rules.png", "--report"),
        ("learn mux6 --from model", "table's rules"),
    ],
)
def test_a_mistake_gets_one_line(run, line, cause):
    if " model" in line:
        run("fit shop.csv --target price --set max_rules=1 --save model")
    out, (note,) = run(line, status=2)
    assert not out and cause in note
