import csv
import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet import LCSClassifier
from rulenet.cli import main
from rulenet.compiled import compile_listeners
from rulenet.systems.registry import LEARNERS

QUICK = "--learner ycs --trials 2000 --set population_size=200 --seed 0"
COLOURS = ["red", "green", "blue"] * 20


@pytest.fixture(autouse=True)
def fruit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"id": [f"{i:03}" for i in range(60)], "colour": COLOURS})
    table["size"] = [1.5, 2.5] * 30
    table["ripe"] = np.where(table["colour"] == "red", "yes", "no")
    table.to_csv("fruit.csv", index=False)
    return table


@pytest.fixture
def fitted(run):
    return run(f"fit fruit.csv --ignore id {QUICK} --save model --json")


@pytest.fixture
def net(fruit):
    rn.RuleNetClassifier().fit(fruit[["colour"]], fruit["ripe"]).save("net")


def during_learning(monkeypatch, event):
    """Make something happen whenever a model has learned 1,000 more trials."""
    learn = rn.YCS.learn

    def watched(model, task, trials, **_):
        return learn(model, task, trials, callback=lambda _: event())

    monkeypatch.setattr(rn.YCS, "learn", watched)


def test_version_and_help(run):
    assert run("--version") == (f"rulenet {version('rulenet')}\n", [])
    assert "reproduce" in run("")[0]


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [
        ("fit --help", {"numpy", "rich"}),
        ("fit fruit.csv --report page.html", {"sklearn", "matplotlib"}),
        ("predict net fruit.csv", {"numba", "sklearn", "matplotlib"}),
        (
            f"learn mux6 {QUICK}",
            {"pandas", "sklearn", "matplotlib", "gymnasium", "rich"},
        ),
    ],
)
def test_heavy_libraries_are_not_imported(net, line, unneeded):
    command = [sys.executable, "-X", "importtime", "-m", "rulenet", *line.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not unneeded & {row.split()[-1] for row in log.splitlines()}


def test_learn_goes_on_from_a_saved_model(run):
    run(f"learn mux6 {QUICK} --save model")
    facts, notes = run("learn mux6 --from model --save model --trials 1000 --json")
    task = rn.Multiplexer(6)
    whole = rn.YCS(population_size=200, random_state=0).learn(task, 3000)
    assert not notes
    assert facts == {
        "task": "mux6",
        "learner": "ycs",
        "trials": 3000,
        "rules": whole.summary()["rules"],
        "accuracy": whole.evaluate(task),
    }
    assert f"accuracy  {facts['accuracy']:.4f}" in run("evaluate model mux6")[0]


def test_the_default_learner_solves_a_wide_function(run):
    facts, _ = run("learn mux37 --trials 20000 --seed 0 --json")
    assert facts["learner"] == "xcs" and facts["accuracy"] > 0.995


def test_settings_take_numbers_words_and_booleans(run):
    settings = "--set ga=panmictic --set covering=false --set ga-rate=1e-1"
    run(f"learn parity3 {QUICK} {settings} --save model")
    model = rn.load("model")
    assert (model.ga, model.covering, model.ga_rate) == ("panmictic", False, 0.1)


def test_fit_cross_validates_a_small_table_and_saves_a_model_of_all_rows(fitted, fruit):
    facts, notes = fitted
    assert not notes
    assert (facts["target"], facts["test"]) == ("ripe", "5-fold cross-validation")
    assert (facts["accuracy"], facts["tested_rows"]) == (1, 60)
    assert facts["baseline"] == pytest.approx(2 / 3)
    learner = rn.YCS(population_size=200, random_state=0)
    whole = LCSClassifier(learner, trials=2000).fit(fruit.iloc[:, 1:3], fruit["ripe"])
    assert rn.load("model").rules().equals(whole.rules())


def test_fit_holds_out_a_fifth_of_a_large_table(run, fruit):
    pd.concat([fruit] * 50).to_csv("large.csv", index=False)
    facts, _ = run(f"fit large.csv --ignore id {QUICK} --json")
    assert (facts["test"], facts["tested_rows"]) == ("held-out rows", 600)


def test_fit_never_tests_on_training_rows(run, fruit):
    fruit["ripe"] = np.random.default_rng(0).permutation(60) % 2
    fruit[["id", "ripe"]].to_csv("noise.csv", index=False)
    facts, _ = run(f"fit noise.csv --use id {QUICK} --json")
    assert facts["accuracy"] < 0.7


def test_rare_classes_are_kept_and_rows_without_one_are_counted(run, fruit):
    fruit.loc[:2, "ripe"] = ["rotten", None, None]
    fruit.to_csv("gaps.csv", index=False)
    for line in f"fit gaps.csv --ignore id {QUICK} --save m", "evaluate m gaps.csv":
        facts, notes = run(f"{line} --json")
        assert (facts["tested_rows"], facts["rows_without_class"]) == (58, 2)
        assert notes == [
            "rulenet: warning: left out 2 of 60 rows, which have no 'ripe'"
        ]


def test_predict_finds_columns_by_name(run, fitted):
    Path("new.csv").write_text("size,id,colour\n1.5,007,red\n,008,blue\n")
    assert (
        run("predict model new.csv --keep id")[0] == "id,prediction\n007,yes\n008,no\n"
    )
    row = run("predict model new.csv --proba --keep size --json")[0]["predictions"][1]
    assert (row["size"], row["prediction"]) == (None, "no")
    assert row["probability_no"] == pytest.approx(1 - row["probability_yes"])


def test_files_are_read_as_in_training_unless_told_otherwise(run, fruit):
    text = fruit.iloc[:, ::-1].to_csv(sep=";", decimal=",", index=False)
    Path("odd.csv").write_text(f"Früchte\n{text}", "cp1252")
    reading = "--skip-lines 1 --encoding cp1252 --decimal , --target ripe --ignore id"
    run(f"fit odd.csv {reading} {QUICK} --save model")
    assert run("evaluate model odd.csv --json")[0]["accuracy"] == 1
    out, _ = run("predict model fruit.csv --skip-lines 0 --decimal .")
    assert out.split() == ["prediction", *fruit["ripe"]]


@pytest.mark.parametrize("is_named", [True, False])
def test_a_model_fitted_in_python_reads_files(run, is_named):
    X = pd.DataFrame({"a": [True, False] * 2, "b": pd.Categorical([3, 3, 7, 7])})
    y = (X["a"] ^ (X["b"] == 3)).rename("odd")
    model = LCSClassifier(rn.YCS(population_size=200), trials=3000, random_state=0)
    model.fit(X if is_named else X.to_numpy(), y).save("model")
    X.join(y).to_csv("table.csv", index=False, header=is_named)
    facts, notes = run(
        f"evaluate model table.csv --json {'--no-header' * (1 - is_named)}"
    )
    assert (facts["accuracy"], facts["tested_rows"], notes) == (1, 4, [])


def test_a_model_of_a_task_reads_files(run):
    run(f"learn parity2 {QUICK} --save model")
    Path("bits.csv").write_text("x1,x0,odd\n0,1,1\n1,1,0\n")
    assert run("predict model bits.csv")[0] == "prediction\n1\n0\n"
    assert run("evaluate model bits.csv --target odd --json")[0]["accuracy"] == 1


def test_evaluate_says_when_a_class_is_new(run, fitted, fruit):
    fruit.replace("yes", "Yes").to_csv("new.csv", index=False)
    facts, (note,) = run("evaluate model new.csv --json")
    assert facts["accuracy"] == pytest.approx(2 / 3)
    assert "20 of 60" in note and "'Yes'" in note


def test_show(run, fitted):
    model = rn.load("model")
    assert run("show model --top 2")[0] == f"{model.describe(2)}\n"
    assert run("show model --csv")[0] == model.rules().to_csv(index=False)
    rules = run("show model --top 3 --json")[0]["rules"]
    assert rules == model.rules()[:3].to_dict("records")


def test_plots(run):
    run("learn mux6 --trials 200 --seed 0 --save model --plot curve.png")
    run("show model --plot wiring.svg --rule 2")
    assert Path("curve.png").read_bytes().startswith(b"\x89PNG")
    assert "<svg" in Path("wiring.svg").read_text()
    assert "no rule 9999" in run("show model --plot w.svg --rule 9999", 2)[1][0]


def test_learn_and_evaluate_take_a_maze_by_name_or_file(run):
    Path("hall.txt").write_text("*****\n*..F*\n*****\n")
    facts, _ = run("learn hall.txt --seed 0 --save model --policy moves.png --json")
    assert (facts["learner"], facts["stopped"]) == ("xcs", "solved")
    assert (facts["steps"], facts["optimum"]) == (1.5, 1.5)
    assert Path("moves.png").read_bytes().startswith(b"\x89PNG")
    assert run("evaluate model hall.txt")[0].split()[2:] == [
        *("steps", "1.5000", "optimum", "1.5000")
    ]
    assert run("evaluate model Woods101.5 --json")[0]["optimum"] == 2.8
    assert "over many steps" in run("evaluate model mux6", 2)[1][0]
    assert "overwrite" in run("learn hall.txt --save hall.txt", 2)[1][0]


def test_learn_and_evaluate_take_a_gymnasium_id(run):
    facts, _ = run("learn FrozenLake-v1 --trials 50 --seed 0 --save model --json")
    assert (facts["learner"], facts["trials"]) == ("xcs", 50)
    again, _ = run("evaluate model FrozenLake-v1 --json")
    assert again == {name: facts[name] for name in ("task", "return", "random_return")}
    assert "Pendulum" in run("evaluate model Pendulum-v9", 2)[1][0]


def test_show_draws_a_connectionist_system(run):
    run("learn woods1 --learner cxcs --trials 50 --seed 0 --save model")
    run("show model --top 7 --plot network.svg")
    assert "7 of " in Path("network.svg").read_text()


def test_help_lists_every_learner(run):
    text = "".join(run("learn --help")[0].split())
    assert set(re.search(r"Oneof:(.*?)\.", text)[1].split(",")) == {
        *LEARNERS,
        "rulenet",
    }


def test_users_text_stays_text(run, fruit):
    cells = ["=1+1", "@SUM(A1)", "-1+2", "+cmd", "-1", "+2.5e3", "-", "+", "a=b", "x"]
    fruit.assign(id=cells * 6).set_axis(
        ["=id", "[red]", "size", "\x1b[2J"], axis=1
    ).to_csv("odd.csv", index=False)
    assert r"\x1b[2J" in run(f"fit odd.csv --ignore =id {QUICK} --save model")[0]
    assert "[red]" in run("show model")[0]
    rows = csv.reader(run("predict model odd.csv --keep =id")[0].splitlines())
    expected = [f"'{cell}" for cell in ["=id", *cells[:4]]] + cells[4:]
    assert [row[0] for row in rows][:11] == expected


def test_reproduce_passes_options_on_and_prints_claims(run, monkeypatch):
    class Claim(NamedTuple):
        claim: str
        paper: str
        ours: str
        verdict: str
        kind: str = "paper"

    def reproduce(out, *, progress, seeds=10, workers=None):
        return [Claim(out.as_posix(), "10", str(seeds), "holds")]

    paper = SimpleNamespace(reproduce=reproduce)
    for name in "bull", "vasilyev":
        monkeypatch.setitem(sys.modules, f"rulenet.experiments.papers.{name}", paper)
    assert run("reproduce bull --out a/b --seeds 2 --json")[0]["claims"] == [
        {
            "claim": "a/b",
            "paper": "10",
            "ours": "2",
            "verdict": "holds",
            "kind": "paper",
        }
    ]
    lines = run("reproduce --out all")[0].splitlines()
    assert lines[::3] == ["all/bull: holds", "all/vasilyev: holds"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lern", "lern"),
        ("learn", "TASK"),
        ("learn mux12", "not 12"),
        ("learn chess", "unknown task 'chess'"),
        ("learn maze55", "did you mean maze5"),
        ("learn absent.txt", "absent.txt: No such file"),
        ("learn fruit.csv", "a table, not a task"),
        ("learn mux6 --policy moves.png", "draws a maze"),
        ("learn maze5 --policy a.png --plot a.png", "overwrite"),
        ("learn mux6 --learner acs", "ACS"),
        ("learn mux6 --trails 5", "--trails"),
        ("learn mux6 --trials many", "--trials"),
        ("learn mux6 --trials -1", "trials must be"),
        ("learn mux6 --learner ycz", "did you mean 'ycs'"),
        ("learn mux6 --set learning_rat=1", "did you mean 'learning_rate'"),
        ("learn mux6 --set learning_rate=-1", "learning_rate must be"),
        ("learn mux6 --set learning_rate", "NAME=VALUE"),
        ("learn mux6 --trials 1000000000 --save no/model", "folder does not exist"),
        ("learn mux6 --trials 1000000000 --plot curve.doc", ".png"),
        ("learn mux6 --save a.png --plot a.png", "overwrite"),
        ("learn mux6 --from model", "columns"),
        ("learn mux6 --from model --learner rbn-lcs", "model of ycs"),
        ("fit absent.csv", "absent.csv"),
        ("fit fruit.csv --save ./fruit.csv", "overwrite"),
        ("fit fruit.csv --target rip", "'rip'"),
        ("fit fruit.csv --target size --learner xcs", "'size' is continuous"),
        ("fit fruit.csv --target id", "'id' differs in every row"),
        ("predict model fruit.csv --keep name", "'name'"),
        ("predict fruit.csv model", "not a rulenet model"),
        ("evaluate model absent.csv", "absent.csv"),
        ("show absent", "no such model file"),
        ("show model --plot rule.png", "only network rules"),
        ("show model --rule 2", "--plot"),
        ("reproduce bul --out figures", "did you mean 'bull'"),
        ("reproduce bull --out fruit.csv", "fruit.csv"),
    ],
)
def test_a_mistake_gets_one_line(run, request, line, cause):
    if " model" in line:
        request.getfixturevalue("fitted")
    out, (note,) = run(line, status=2)
    assert not out
    assert note.startswith("rulenet: error: ") and cause in note


@pytest.mark.parametrize("line", ["learn mux6", "fit fruit.csv --ignore id"])
def test_ctrl_c_saves(run, monkeypatch, line):
    def press():
        raise KeyboardInterrupt

    during_learning(monkeypatch, press)
    _, notes = run(f"{line} {QUICK} --save model", status=130)
    assert notes == ["rulenet: interrupted: saved model after 1,000 trials"]
    assert "after 1,000 trials" in run("show model")[0]


def test_compiling_is_announced_once(capsys, monkeypatch):
    during_learning(monkeypatch, lambda: [each() for each in compile_listeners])
    main(f"learn mux6 {QUICK}".split())
    assert capsys.readouterr().err.count("compiling") == 1


def test_a_terminal_gets_a_progress_bar(run, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    facts, notes = run(f"learn mux6 {QUICK} --json")
    assert facts["trials"] == 2000
    assert "Learning" in "".join(notes)


def test_a_closed_pipe_is_quiet(net):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "rulenet", "show", "net", "--csv"]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert result.stderr == b""
