"""`rulenet fit` tests as the model will be used, and takes the analyst's say."""

import multiprocessing
import os
import sys
import time
from functools import partial
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import rulenet as rn
from rulenet.estimators.net.trainable import NetClassifier
from rulenet.workflows import background, fitting

FILES = Path(__file__).with_name("files")
QUICK = "--set max_rules=4"


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "MANY_ROWS", 1000)  # One fold is quicker.
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        random.normal(size=(2000, 2)).round(2), columns=["debt", "age"]
    )
    is_bad = table["debt"] + random.logistic(size=2000) > 3.3
    table["state"] = np.where(is_bad, "default", "repaid")
    table.to_csv("loans.csv", index=False)
    return table


@pytest.fixture
def fits(monkeypatch):
    """Note the rows and the groups that each classifier is fitted on."""
    seen, fit = [], NetClassifier.fit

    def watched(model, X, y, weights, **options):
        seen.append((X.index, options["groups"], weights))
        return fit(model, X, y, weights, **options)

    monkeypatch.setattr(NetClassifier, "fit", watched)
    monkeypatch.setattr(background, "spare_workers", lambda: 0)
    return seen


def visits(name="patient_id"):
    """Six visits each of patients whose illness has nothing to do with their height."""
    random, who = np.random.default_rng(0), np.arange(240) % 40
    table = pd.DataFrame({name: who + 700, "height": random.normal(170, 9, 40)[who]})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(table.index % 237, "D")
    table["ill"] = random.choice(["no", "yes"], 40)[who]
    table.to_csv("visits.csv", index=False)
    return table


def test_the_same_command_gives_the_same_model(run):
    first = run(f"fit loans.csv {QUICK} --save model")
    assert (
        first == run(f"fit loans.csv {QUICK}") != run(f"fit loans.csv {QUICK} --seed 1")
    )
    assert rn.load("model").random_state == 0


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_workers_change_no_result_and_none_is_left(run, monkeypatch):
    visits()
    results = []
    for count in 0, 4:
        monkeypatch.setattr(background, "spare_workers", lambda count=count: count)
        results.append(run(f"fit visits.csv --group none {QUICK} --json"))
    assert results[0] == results[1]
    parent, long = os.getpid(), partial(time.sleep, 600)
    jobs = [lambda: os.getpid() == parent or os._exit(1), os.getpid, lambda: 1 / 0]
    with (
        pytest.raises(ZeroDivisionError),
        background.in_background([*jobs, long]) as got,
    ):
        assert next(got) is True and next(got) != parent
        next(got)
    assert not multiprocessing.active_children()


def test_rare_events_are_judged_by_their_ranking(run, loans):
    facts, _ = run(f"fit loans.csv {QUICK} --save model --json")
    low, high = facts["intervals"]["auc"]
    assert 0.5 < low < facts["auc"] < high and "see auc" in facts["notes"]["accuracy"]
    assert "--recall" in facts["notes"]["cut_off"]
    facts, _ = run("evaluate model loans.csv --json")
    chances = rn.load("model").predict_proba(loans[["debt", "age"]])[:, 0]
    pair = loans["state"] == "default", chances
    assert facts["auc"] == pytest.approx(metrics.roc_auc_score(*pair))
    assert facts["log_loss"] == pytest.approx(metrics.log_loss(*pair))
    assert facts["average_precision"] == pytest.approx(
        metrics.average_precision_score(*pair)
    )


@pytest.mark.parametrize(
    ("option", "cut_off"),
    [
        ("--cost 9", 0.1),
        ("--cost default=30 --cost repaid=10", 0.25),
        ("--cut-off 8%", 0.08),
        ("--recall 0.8", None),
    ],
)
def test_the_model_keeps_its_cut_off(run, loans, option, cut_off):
    facts, _ = run(f"fit loans.csv {option} {QUICK} --save model --json")
    table = pd.read_csv(StringIO(run("predict model loans.csv --proba")[0]))
    is_flagged = table["prediction"] == "default"
    assert is_flagged.equals(table["probability_default"] > facts["cut_off"])
    if cut_off:
        assert facts["cut_off"] == pytest.approx(cut_off)
    else:
        assert 0.8 <= is_flagged[loans["state"] == "default"].mean() < 0.9


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, "") for name in ("id", "Patient No", "pat_nr")),
        ("userid", "--ignore userid"),
        ("k", "--group k"),
    ],
)
def test_a_subject_is_never_on_both_sides(run, fits, name, options):
    table = visits(name)
    facts, _ = run(f"fit visits.csv {options} {QUICK} --save model --json")
    assert (facts["group"], facts["tested_rows"], len(fits)) == (name, 240, 6)
    assert name not in rn.load("model").rule_set().inputs and not facts["possible_leak"]
    for rows, groups, _ in fits[1:]:
        assert not table[name].drop(rows).isin(table[name][rows]).any()
        assert (pd.factorize(groups)[0] == table[name][rows].factorize()[0]).all()


def test_codes_are_a_group_only_if_each_has_traits_of_its_own(run):
    table = visits("who")
    table.assign(who="P" + table["who"].astype(str)).to_csv("t.csv", index=False)
    assert run(f"fit t.csv {QUICK} --json")[0]["group"] == "who"
    table = pd.read_csv("t.csv").assign(height=np.arange(240) % 7)
    table.to_csv("t.csv", index=False)
    assert run(f"fit t.csv {QUICK} --json")[0]["group"] is None


@pytest.mark.parametrize("options", ["--group none", "--use id"])
def test_grouping_can_be_turned_off(run, options):
    visits("id")
    assert run(f"fit visits.csv {options} {QUICK} --json")[0]["group"] is None


@pytest.mark.parametrize("options", ["--group none", "--ignore day"])
def test_time_tests_on_later_rows(run, fits, options):
    table = visits().sample(frac=1, random_state=0, ignore_index=True)
    table.to_csv("visits.csv", index=False, date_format="%d/%m/%Y")
    facts, _ = run(f"fit visits.csv --time day {options} {QUICK} --json")
    assert (facts["test"], facts["tested_rows"]) == ("later rows", 48)
    start = table["day"].nlargest(48).min()
    assert all(table["day"][rows].max() < start for rows, *_ in fits[1:])


@pytest.mark.parametrize("kind", ["number", "blank", "some", "amount"])
def test_a_column_that_gives_the_target_away_is_named(run, loans, kind):
    assert run(f"fit loans.csv {QUICK} --json")[0]["possible_leak"] is None
    is_bad, noise = loans["state"] == "default", np.random.default_rng(0).random(2000)
    leak = {"number": is_bad + noise, "blank": loans["age"].where(is_bad)}
    leak["some"] = is_bad * noise * (noise > 0.3)
    table = loans.assign(fee=leak.get(kind, np.exp(loans["debt"]) * (1 + noise / 20)))
    table.to_csv("t.csv", index=False)
    target = "debt" if kind == "amount" else "state"
    facts, _ = run(f"fit t.csv --target {target} {QUICK} --json")
    assert list(facts["possible_leak"]) == ["fee"]


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%Y%m%d"])
def test_dates_are_inputs(run, spelling):
    days = pd.date_range("2019-01-01", periods=1000, freq="2D")
    table = pd.DataFrame({"sold": days, "price": np.where(days.month == 7, 90.5, 10.5)})
    table.to_csv("t.csv", index=False, date_format=spelling)
    assert run("fit t.csv --save model --json")[0]["r2"] > 0.99
    later = pd.DataFrame({"sold": pd.to_datetime(["2031-07-02", "2031-02-07", None])})
    later.to_csv("new.csv", index=False, date_format=spelling)
    prices = pd.read_csv(StringIO(run("predict model new.csv")[0]))["prediction"]
    assert prices[:2].tolist() == pytest.approx([90.5, 10.5], abs=1) and prices[2] < 30


def test_doubtful_dates_are_named(run):
    rows = "".join(f"{n % 9 + 1}/{n % 7 + 1}/2024,{n % 2}\n" for n in range(40))
    Path("t.csv").write_text(f"day,y\n{rows}")
    assert "--day-first or --no-day-first" in run("fit t.csv", 2)[1][0]
    assert run(f"fit t.csv --day-first {QUICK} --json")[0]["dates"] == "'day'"
    Path("t.csv").write_text(f"day,y\n{rows}soon,1\n")
    assert "'soon' in row 41" in run("fit t.csv --day-first", 2)[1][0]


def test_a_direction_and_an_order_are_kept(run):
    grades = np.array(["low", "mid", "high"])[np.arange(300) % 3]
    dose = np.arange(300) % 20
    pain = np.abs(dose - 14) + 3.5 * (grades == "mid") + 2 * (grades == "high")
    pd.DataFrame({"dose": dose, "grade": grades, "pain": pain}).to_csv(
        "t.csv", index=False
    )
    options = "--monotone dose=down --monotone grade=up --order grade=low,mid,high"
    out, _ = run(f"fit t.csv {options} --save model")
    assert "dose: as it rises, the prediction never rises" in out
    rows = pd.MultiIndex.from_product([range(20), grades[:3]], names=["dose", "grade"])
    grid = rn.load("model").predict(rows.to_frame(index=False)).reshape(20, 3)
    assert np.diff(grid, axis=0).max() < 1e-9 and np.diff(grid, axis=1).min() > -1e-9
    assert np.ptp(grid) > 5


def test_up_follows_the_order_of_two_classes(run):
    line = f"fit loans.csv --monotone debt=up {QUICK} --json"
    assert run(line)[0]["auc"] < 0.6
    assert run(f"{line} --order state=repaid,default")[0]["auc"] > 0.65


def test_later_rows_of_one_class_have_a_report(run, loans):
    loans.sort_values("state").assign(late=range(2000)).to_csv("t.csv", index=False)
    line = f"fit t.csv --target state --time late --ignore late {QUICK}"
    assert run(f"{line} --report page.html --json")[0]["auc"] is None


def test_edited_rules_get_their_weights(run):
    run(f"fit loans.csv {QUICK} --save model")
    head = run("show model")[0].partition("\n   1 ")[0]
    Path("rules.txt").write_text(f"{head}\n1 -0.25 age > 1\ndebt > 0.5\n")
    facts, _ = run("fit loans.csv --rules rules.txt --fix 1 --save model --json")
    weights = rn.load("model").rules().set_index("condition")["weight"]
    assert set(weights.index) == {"always", "age > 1", "debt > 0.5"}
    assert weights["age > 1"] == -0.25 and weights["debt > 0.5"] < -1
    assert "only the weights" in facts["notes"]["test"]


def test_an_arff_files_weights_count(run):
    top = "@relation r\n@attribute x {a,b}\n@attribute y {no,yes}\n@data\n"
    Path("t.arff").write_text(top + "a,yes,{9}\na,no\na,no\nb,no\n" * 30)
    facts, _ = run("fit t.arff --save model --json")
    assert run("predict model t.arff")[0].split()[1] == "yes"
    assert facts["accuracy"] == pytest.approx(10 / 12)


def test_spellings_of_a_class_are_named(run):
    line = f"fit {FILES / 'label_spelling.csv'} {QUICK} --json"
    assert "'stays', 'Stays', 'stays.'" in run(line, 2)[1][0]
    assert run(f"{line} --use status")[0]["classes"] == 4
    Path("t.csv").write_text("x,y\n" + "red,A\nRed,A-\nblue,A+\n" * 9)
    facts, (note,) = run(f"fit t.csv {QUICK} --json")
    assert facts["classes"] == 3 and "'red', 'Red'" in note


def test_a_missing_class_is_no_class(run):
    assert run(f"fit {FILES / 'r_missing_target.csv'} --json")[0]["classes"] == 2
    Path("t.csv").write_text("x,y\n" + "1,a\n2,b\n" * 9 + "3,NA\n")
    assert "--missing NA" in run("fit t.csv", 2)[1][0]
    assert run("fit t.csv --missing NA --json")[0]["classes"] == 2
