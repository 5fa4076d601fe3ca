"""What `rulenet learn` chooses, and the options that only it has."""

import json

import pytest

import rulenet as rn
from rulenet.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(line):
        assert main([*line.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


def test_without_trials_it_says_why_it_stopped(run):
    facts = run("learn mux6 --learner xcs --noise 0.1 --seed 0")
    assert (facts["stopped"], facts["accuracy"]) == ("solved", 1)
    assert run("learn mux6 --learner xcs --noise 0.5")["stopped"] == "levelled off"
    assert "stopped" not in run("learn mux6 --learner xcs --trials 10")


def test_a_maze_gets_memory_unless_the_settings_say_otherwise(run):
    facts = run("learn woods101 --seed 0")
    assert facts["steps"] == pytest.approx(facts["optimum_with_memory"])
    for settings in "--set memory=0", "--preset butz-wilson-2001":
        run(f"learn woods101 --trials 5 {settings} --save model")
        assert rn.load("model").memory == 0


def test_a_model_is_evaluated_on_a_maze_with_the_same_options(run):
    learned = run("learn woods1 --slip 0.2 --noise-bits 2 --trials 50 --save model")
    assert learned["optimum"] == rn.Maze("woods1", slip=0.2).optimum
    again = run("evaluate model woods1:slip=0.2:noise_bits=2")
    assert again["steps"] == learned["steps"]


def test_a_preset_names_its_learner_and_takes_settings(run):
    run("learn mux6 --preset bull-2008 --set cycles=9 --trials 0 --save model")
    expected = rn.RBNLCS.preset("bull-2008", cycles=9)
    assert rn.load("model").get_params() == expected.get_params()


def test_steps_call_for_a_policy_which_can_go_on(run):
    first = run("learn CartPole-v1 --steps 3000 --seed 0 --save model")
    assert first["learner"] == "rulenet" and 0 < first["steps"] <= 3000
    assert 3000 < run("learn CartPole-v1 --steps 3000 --from model")["steps"] <= 6000


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mux6 --slip 0.1", "no option 'slip'"),
        ("mux6 --preset bul-2008", "did you mean 'bull-2008'"),
        ("mux6 --preset bull-2008 --learner xcs", "unknown XCS preset"),
        ("mux6 --preset bull-2008 --from model", "makes a new model"),
        ("mux6 --learner xcs --steps 10", "is --trials"),
        ("maze5 --learner rulenet", "takes a Gymnasium environment"),
        ("CartPole-v1 --learner rulenet --trials 10", "is --steps"),
        ("CartPole-v1 --learner rulenet --preset bull-2008", "no presets"),
    ],
)
def test_options_that_do_not_fit_are_refused(line, cause, capsys):
    assert main(["learn", *line.split()]) == 2
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "budget", "learner"),
    [("CartPole-v1", "--steps 1000", "rulenet"), ("mux6", "--trials 10", "xcs")],
)
def test_compare_has_a_default_learner(run, tmp_path, task, budget, learner):
    line = f"compare {task} {budget} --seeds 1 --workers 1 --out {tmp_path}/out --json"
    assert [row["learner"] for row in run(line)["summary"]] == [learner]
