"""What a study runs, writes and refuses. All here is in one process."""

import errno
import json
import os
import shlex
import shutil

import gymnasium
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rulenet as rn
from rulenet.cli import main
from rulenet.experiments.studies import report
from rulenet.experiments.studies.design import design
from rulenet.experiments.studies.identity import manifest
from rulenet.experiments.studies.study import FILES
from rulenet.tasks import catalogue

GRID = {"population_size": [4, 200]}
ARGUMENTS = {"tasks": ["mux6", "woods1"], "learners": "ycs", "grid": GRID}
SIZE = {"seeds": 5, "trials": 1000, "workers": 1}


def contents(out):
    return {p.relative_to(out): p.read_bytes() for p in out.rglob("[!.]*.*")}


def no_work(*_):
    pytest.fail("work began")


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    out = tmp_path_factory.mktemp("study") / "new" / "folder"
    return out, rn.compare(**ARGUMENTS, **SIZE, out=out)


@pytest.fixture
def copy(done, tmp_path):
    return shutil.copytree(done[0], tmp_path / "copy")


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Run a small study, without the picture, which takes longest."""
    monkeypatch.setattr(report, "drawable", lambda results: {})
    usual = {"out": tmp_path / "out", "seeds": 2, "trials": 100, "workers": 1}
    return lambda tasks, learners="ycs", **more: rn.compare(
        tasks, learners, **usual | more
    )


def test_the_files_hold_what_a_plain_loop_gives(done):
    out, results = done
    assert {path.name for path in out.glob("[!.]*")} == {*FILES, "runs", "study.json"}
    runs = pd.read_csv(out / "results.csv")
    pd.testing.assert_frame_equal(runs, results.runs)
    assert len(runs.drop_duplicates(["task", "population_size", "seed"])) == 20
    curves = pd.read_parquet(out / "curves.parquet").groupby(
        ["task", "settings", "seed"]
    )
    for run in runs.itertuples():
        task = rn.Multiplexer(6) if run.task == "mux6" else rn.Maze("woods1")
        model = rn.YCS(population_size=run.population_size, random_state=run.seed)
        history = model.learn(task, 1000).history_
        assert (run.score, run.rules) == (model.evaluate(task), len(model.rules()))
        curve = curves.get_group((run.task, run.settings, run.seed))
        assert curve[history.columns].reset_index(drop=True).equals(history)


def test_more_accuracy_and_fewer_steps_are_better(done):
    summary, comparisons = done[1].summary, done[1].comparisons
    assert summary["population_size"].tolist() == [200, 4, 200, 4]
    assert summary["mean"].diff()[[1, 3]].lt(0).tolist() == [True, False]
    assert summary["verdict"].tolist() == ["best mean", "worse"] * 2
    assert comparisons["better"].tolist() == ["ycs, population_size=200"] * 2
    assert comparisons["p_adjusted"].tolist() == pytest.approx([2 * 2 / 252] * 2)
    scores = done[1].runs.query("task == 'mux6' and population_size == 4")["score"]
    interval = stats.ttest_1samp(scores, 0).confidence_interval()
    assert summary.loc[1, ["low", "high"]].tolist() == pytest.approx(list(interval))


def test_the_bands_are_confidence_intervals(done):
    accuracy, rules = done[1].plot(["mux6"]).axes
    curves = done[1].curves.query("task == 'mux6' and settings.str.endswith('200')")
    for axes, column in (accuracy, "performance"), (rules, "rules"):
        runs = curves.pivot(index="seed", columns="trial", values=column)
        assert axes.lines[1].get_ydata() == pytest.approx(runs.mean().to_numpy())
        outline = axes.collections[1].get_paths()[0].vertices
        interval = stats.ttest_1samp(runs[100], 0).confidence_interval()
        assert np.unique(outline[outline[:, 0] == 100, 1]) == pytest.approx(interval)


def test_the_recorded_command_makes_only_what_is_missing(done, copy, capsys):
    (copy / "runs/0-1.json").unlink()
    (copy / "runs/1-0.json").write_text('{"arm": 1, "se')
    shutil.copy(copy / "runs/2-0.json", copy / "runs/2-1.json")
    (draft := copy / f"runs/.{'a' * 32}.part").touch()
    before = {path: path.stat().st_ino for path in copy.glob("runs/*.json")}
    command = shlex.split(json.loads((copy / "study.json").read_text())["command"])
    assert main([*command[1:], "--out", str(copy), "--workers", "1"]) == 0
    assert contents(copy) == contents(done[0]) and not draft.exists()
    rewritten = {p.name for p, inode in before.items() if p.stat().st_ino != inode}
    assert rewritten == {"1-0.json", "2-1.json"}
    assert capsys.readouterr().out == f"{done[1]}\n"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seeds": 6}, "seeds 5, not 6"),
        ({"trials": 999}, "1,000 trials on mux6, not 999"),
        ({"tasks": ["mux6", "maze4"]}, "the tasks"),
        ({"tasks": {"mux6": "parity6", "woods1": "woods1"}}, "mux6 has changed"),
        ({"learners": "xcs"}, "the learners"),
        ({"learners": {"ycs": rn.YCS(learning_rate=0.123)}}, "learning_rate"),
        ({"grid": {"population_size": [4, 300]}}, "population_size 200, not 300"),
    ],
)
def test_a_different_study_is_refused(done, copy, change, cause):
    with pytest.raises(FileExistsError, match=f"different study: .*{cause}"):
        rn.compare(**ARGUMENTS | SIZE | change, out=copy, progress=no_work)
    assert contents(copy) == contents(done[0])


def test_runs_of_other_code_are_not_mixed_in(copy):
    held = json.loads((copy / "study.json").read_text())
    held["versions"]["source"] = "0123"
    (copy / "study.json").write_text(json.dumps(held))
    with pytest.raises(FileExistsError, match="source 0123"):
        rn.compare(**ARGUMENTS, **SIZE, out=copy, progress=no_work)


def test_a_task_is_known_by_its_content(compare, tmp_path):
    (maze := tmp_path / "maze.txt").write_text("*****\n*..F*\n*****")
    rows = np.random.default_rng(0).integers(2, size=(20_000, 3))
    labels = rows[:, 0].copy()

    def tasks(bit=0):
        own = rn.BooleanTask(lambda bits: bits[bit], 3)
        return {"file": maze, "own": own, "table": rn.Table(rows, labels)}

    first = compare(tasks()).runs
    maze.write_bytes(b"*****\r\n*..F*\r\n*****\r\n")
    assert compare(tasks()).runs.equals(first)
    with pytest.raises(FileExistsError, match="own has changed"):
        compare(tasks(bit=1))
    labels[-1] ^= 1
    with pytest.raises(FileExistsError, match="table has changed"):
        compare(tasks())
    maze.write_text("*****\n*.F.*\n*****")
    with pytest.raises(FileExistsError, match="file has changed"):
        compare(tasks())


def test_environments_score_as_in_a_plain_loop_and_are_known_by_their_state(compare):
    def tasks(**options):
        lake = gymnasium.make("FrozenLake-v1", desc=["SF", "HG"], **options)
        return {"id": "FrozenLake-v1", "lake": lake}

    runs = compare(tasks(), "xcs").runs
    for run in runs.itertuples():
        task = rn.Environment(tasks()[run.task])
        model = rn.XCS(random_state=run.seed).learn(task, 100)
        assert (run.score, run.rules) == (model.evaluate(task), len(model.rules()))
    assert compare(tasks(), "xcs").runs.equals(runs) and len(runs) == 4
    with pytest.raises(FileExistsError, match="lake has changed"):
        compare(tasks(is_slippery=False), "xcs")


def test_a_policy_is_compared_on_its_own_budget(compare):
    pole = "CartPole-v1:max_steps=30"
    results = compare(pole, ["rulenet", "xcs"], steps=3000, trials=10)
    alone = rn.RuleNetPolicy(random_state=1).learn(task := rn.task(pole), 3000)
    run = results.runs.iloc[1]
    assert (run["score"], run["rules"]) == (alone.evaluate(task), len(alone.rules()))
    assert run["environment_steps"] == 3000 and run["score"] <= 30
    assert "after 3,000 steps or 10 trials" in str(results)


def test_presets_and_registered_tasks_go_by_name(compare, monkeypatch):
    monkeypatch.setattr(catalogue, "entries", dict(catalogue.entries))
    rn.register_task("first", lambda size: rn.BooleanTask(lambda bits: bits[0], size))
    runs = compare("first3", "xcs:wilson-1995", seeds=1).runs
    model = rn.XCS.preset("wilson-1995", random_state=0).learn(rn.task("first3"), 100)
    assert runs["rules"].tolist() == [len(model.rules())]


def test_a_broken_environment_ends_only_its_own_runs(compare):
    broken = gymnasium.wrappers.TransformReward(
        gymnasium.make("CartPole-v1"), lambda reward: 1 // 0
    )
    with pytest.warns(UserWarning, match="2 of 4.*on CartPole-v1.*ZeroDivisionError"):
        assert len(compare([broken, "mux6"]).runs) == 2


def test_a_learner_of_ones_own_is_known_by_its_source(compare):
    class Mine(rn.YCS):
        def _default_size(self, schema):
            return size

    size = 50
    assert compare("mux6", Mine()).runs.equals(compare("mux6", Mine()).runs)
    size = 60
    with pytest.raises(FileExistsError, match=r"learner Mine\(\) has changed"):
        compare("mux6", Mine())


def test_a_task_without_a_score_of_policies_is_still_known():
    class Unscored(rn.BooleanTask):
        def score(self, policy):
            raise TypeError

    def known(bit):
        task = Unscored(lambda bits: bits[bit], 3)
        return manifest(design(task, "ycs", None, 1, 1))["tasks"]

    assert known(0) == known(0) != known(1)


@pytest.mark.parametrize("name", ["results.csv", "study.json", "runs"])
def test_foreign_files_are_left_alone(compare, tmp_path, name):
    (tmp_path / name).write_text("[]")
    with pytest.raises(FileExistsError, match=name):
        compare("mux6", out=tmp_path, progress=no_work)
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [(name, "[]")]


def test_a_folder_takes_one_study_at_a_time(compare):
    def intrude(done, total):
        with pytest.raises(OSError, match="another study is running"):
            compare("mux6", progress=no_work)
        calls.append((done, total))

    calls = []
    assert len(compare("mux6", progress=intrude).runs) == 2
    assert calls == [(0, 2), (1, 2), (2, 2)]


def test_a_full_disk_loses_no_finished_run(compare, tmp_path, monkeypatch):
    def fsync(file):
        if (tmp_path / "out/runs/0-0.json").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"space.*0-1"):
        patch.setattr(os, "fsync", fsync)
        compare("mux6")
    assert [path.name for path in (tmp_path / "out/runs").iterdir()] == ["0-0.json"]
    assert compare("mux6").runs.equals(compare("mux6", out=tmp_path / "other").runs)


def test_failures_are_reported_and_tried_again(compare, tmp_path):
    broken = {"own": rn.BooleanTask(lambda bits: 1 // 0, 3), "mux6": "mux6"}
    with pytest.warns(UserWarning, match="2 of 4 runs failed.*ZeroDivisionError"):
        results = compare(broken)
    assert results.summary["verdict"].tolist() == ["failed", "best mean"]
    failures = tmp_path / "out/failures.csv"
    assert pd.read_csv(failures)["task"].tolist() == ["own", "own"]
    mended = broken | {"own": rn.BooleanTask(lambda bits: bits[0], 3)}
    assert len(compare(mended).runs) == 4 and pd.read_csv(failures).empty


def test_the_command_says_so_if_every_run_fails(tmp_path, capsys):
    line = "compare mux6 --learner acs acs2 --seeds 1 --workers 1 --json --out"
    assert main([*line.split(), str(tmp_path)]) == 1
    out, err = capsys.readouterr()
    assert [row["learner"] for row in json.loads(out)["failures"]] == ["acs", "acs2"]
    assert err.startswith("rulenet: warning: 2 of 2 runs failed")


def test_names_stay_text(compare, tmp_path):
    task, learner = r"=SUM($\oops{$)", "_a|<b>"
    results = compare({task: "mux6"}, {learner: "ycs", "@b": rn.YCS(ga_threshold=9)})
    for name in "results", "summary", "comparisons":
        assert set(pd.read_csv(tmp_path / f"out/{name}.csv")["task"]) == {f"'{task}"}
    assert r"| \_a\|\<b> " in (tmp_path / "out/summary.md").read_text()
    assert "fewer than 4 seeds" in str(results)
    report.png(figure := results.plot())
    assert figure.axes[0].get_title() == task
    assert figure.axes[1].get_legend().get_texts()[0].get_text() == learner


def test_a_setting_goes_to_the_learners_that_have_it():
    grid = {"output_rule": ["delta", "accumulation"], "ycs.ga_threshold": range(2)}
    study = design(
        "mux6", ["cxcs", "ycs", "rbn-lcs"], grid | {"learning_rate": 0.3}, 1, None
    )
    assert [arm.name for arm in study.arms] == [
        *("cxcs, output_rule=delta", "cxcs, output_rule=accumulation"),
        *("ycs, ga_threshold=0.0", "ycs, ga_threshold=1.0", "rbn-lcs"),
    ]
    assert {arm.learner.learning_rate for arm in study.arms} == {0.3}
    assert len({arm.trials for arm in study.arms}) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mux6 mux6", "mux6 is there twice"),
        ("xcs", "at least one task"),
        ("mux6 --learner xsc", "unknown learner 'xsc'"),
        ("mux6 --grid populaton_size=9,10", "did you mean 'population_size'"),
        ("mux6 --grid population_size=9,x", "for ycs, population_size must be"),
        ("mux6 --grid population_size=9,9.0", "a value twice"),
        ("mux6 --grid population_size", "NAME=A,B"),
        ("mux6 --grid cycles=1 --set cycles=2", "set twice"),
        ("mux6 --grid xcs.ga=off", "unknown learner"),
        ("mux6 --grid random_state=1,2", "the seeds set"),
        ("mux6 --steps 9000", "no learner here takes steps"),
        ("mux6 --learner rulenet", "Gymnasium environments, and not mux6"),
        ("mux6 --learner xcs:wilson", "unknown XCS preset"),
        ("mux6 --trials 0", "trials must be"),
        ("mux6 parity3 --seeds 60000", "up to 100,000 runs"),
        ("mux6 --workers 2 --scheduler 127.0.0.1:1", "its own workers"),
        ("mux6 --out file", "it is not a folder"),
        ("mux6 --out file/below", "cannot make the folder"),
    ],
)
def test_a_mistake_gets_one_line(line, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    assert main(f"compare --learner ycs --out out {line}".split()) == 2
    (message,) = capsys.readouterr().err.splitlines()
    assert cause in message and not (tmp_path / "out").exists()


def test_a_read_only_folder_is_refused(compare, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda *_: False)  # Root may write anywhere.
    with pytest.raises(PermissionError, match="read-only"):
        compare("mux6", out=tmp_path, progress=no_work)


def test_a_huge_grid_is_refused_unlisted(compare):
    for values in range(1000), range(10**12):
        with pytest.raises(ValueError, match="1,000"):
            compare("mux6", grid={"ga_threshold": values, "initial_estimate": values})


def test_a_model_that_has_learned_is_refused(compare):
    with pytest.raises(ValueError, match="has rules already"):
        compare("mux6", rn.YCS().learn(rn.Multiplexer(6), 1))
