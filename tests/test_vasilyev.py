from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rulenet as rn
from rulenet.experiments.papers import vasilyev
from rulenet.experiments.papers.systems import SYSTEMS, q_table
from rulenet.experiments.studies.design import with_settings


def test_the_q_table_learns_the_exact_values():
    maze = rn.Maze("maze4")
    model = q_table(learning_rate=1).set_params(random_state=0).learn(maze, 500)
    exact = 1000 * 0.71 ** maze.layout.distances[maze.layout.moves]
    assert model.action_values(maze.observations) == pytest.approx(exact)
    assert model.evaluate(maze) == maze.optimum
    assert (model.summary()["rules"], model.summary()["specificity"]) == (26 * 8, 1)


def test_the_manual_has_todays_figures():
    maze, system = rn.Maze("maze5"), SYSTEMS[vasilyev.CXCS]
    models = (with_settings(system, random_state=seed) for seed in range(10))
    steps = np.mean([m.learn(maze, vasilyev.TRIALS).evaluate(maze) for m in models])
    page = (Path(__file__).parents[1] / "docs/papers.md").read_text("utf-8")
    assert f"CXCS ends short of the optimum | no figure | {steps:.3g} steps" in page


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    out = tmp_path_factory.mktemp("vasilyev")
    return out, vasilyev.reproduce(out, seeds=2, workers=1, scale=0.22)


def test_the_figures_hold_the_mean_curves(reproduced):
    out, _ = reproduced
    assert {path.name for path in out.iterdir()} >= set(vasilyev.FILES)
    for name, maze, column in (4, "maze5", "performance"), (7, "maze10", "rules"):
        models = (with_settings(SYSTEMS["XCS, tuned"], random_state=s) for s in (0, 1))
        runs = [model.learn(rn.Maze(maze), 220) for model in models]
        lines = pd.read_csv(out / f"figure{name}.csv", index_col="trial")
        assert list(lines) == list(vasilyev.SYSTEMS)
        expected = np.mean([run.history_[column] for run in runs], axis=0)
        assert lines["XCS, tuned"].tolist() == pytest.approx(expected)


def test_claims_are_judged_on_the_measurements(reproduced):
    out, claims = reproduced
    claims = {claim.claim: claim for claim in claims}
    steps = pd.read_csv(out / "figure4.csv", index_col="trial").loc[[200, 210]].mean()
    ours = steps["XCS, 1995"]
    quoted = claims["Steps of XCS at trial 200"]
    assert float(quoted.ours) == pytest.approx(ours, abs=0.051)
    assert quoted.verdict.startswith("reproduced") == (25.6 <= ours <= 38.4)
    assert quoted.kind == "paper"
    assert claims["Steps of CXCS at trial 200 (CXCS, delta)"].kind == "variant"


def test_each_system_is_summed_up(reproduced):
    figures = pd.read_csv(reproduced[0] / "systems.csv", index_col=["maze", "system"])
    table = figures.loc["maze5", "Q-table"]
    assert (table["final_rules"], table["wildcards"]) == (36 * 8, 0)
    maze = rn.Maze("maze5")
    runs = [
        with_settings(SYSTEMS["CXCS, delta"], ga="off", random_state=s) for s in (0, 1)
    ]
    steps = np.mean([run.learn(maze, 220).evaluate(maze) for run in runs])
    measured = figures.loc[("maze5", "CXCS, delta, no GA"), "final_steps"]
    assert measured == pytest.approx(steps)
