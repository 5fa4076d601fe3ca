"""Users' operators, learners and subclasses, and the papers' presets."""

import math
import sys
from pathlib import Path

import numpy as np
import pytest
from cases import VARIANTS, assert_outcome, outcome, reloaded
from own_parts import OPERATORS, Crowded, SmallYCS
from sklearn.base import clone

import rulenet as rn
from rulenet.compiled.source import code_digest
from rulenet.systems.registry import LEARNERS

MUX6, MAZE = rn.Multiplexer(6), rn.Maze("woods1", max_steps=4)
PRESETS = [(kind, name) for kind in LEARNERS.values() for name in kind.presets]


def xcs(**parameters):
    settings = {"population_size": 100, "random_state": 0} | parameters
    return rn.XCS.preset("butz-wilson-2001", **settings)


# Presets


@pytest.mark.parametrize(("kind", "name"), PRESETS)
def test_a_preset_names_every_setting_that_runs(kind, name):
    derived = {"memory", "random_state", "error_threshold", "unchanging_limit"}
    if kind is rn.CompetitiveNetwork:
        derived.add("population_size")
    model = kind.preset(name).learn(MAZE, 0)
    assert set(model.recipe_) - set(kind.presets[name]) <= derived


def test_every_learner_has_a_preset_and_a_wrong_name_is_refused():
    assert {kind for kind, _ in PRESETS} == set(LEARNERS.values())
    with pytest.raises(ValueError, match="did you mean 'wilson-1995'"):
        rn.XCS.preset("wilson")


@pytest.mark.parametrize("task", [MUX6, MAZE])
@pytest.mark.parametrize(
    "change", [{"ga": "off"}, {"selection": "tournament"}, {"error_threshold": 5}]
)
def test_one_more_setting_changes_one_factor(task, change):
    before, after = (xcs(**given).learn(task, 0).recipe_ for given in ({}, change))
    assert after == before | change


def test_a_presets_threshold_follows_the_reward():
    assert (
        xcs().learn(rn.Maze("woods1", reward=1), 0).recipe_["error_threshold"] == 0.01
    )


@pytest.mark.parametrize("name", ["xcs-ga", "ycs", "clcs", "acs2"])
def test_the_recipe_makes_the_same_model(name):
    model = VARIANTS[name](random_state=0).learn(MAZE, 200)
    assert_outcome(type(model)(**model.recipe_).learn(MAZE, 200), outcome(model))


@pytest.mark.parametrize(
    ("update", "error", "fitness"),
    [
        ("prediction_first", 0, 0.208),
        ("error_first", 1000, 0.208),
        ("fitness_first", 1000, 1),
    ],
)
def test_each_order_of_updates(update, error, fitness):
    rule = {"condition": "#", "action": 1, "prediction": 0}
    task = rn.BooleanTask(lambda bits: 1, 1)
    model = xcs(update=update, cover_actions=1).set_rules([rule], task).learn(task, 1)
    learned = model.rules().loc[0, ["prediction", "error", "fitness"]]
    assert learned.tolist() == pytest.approx([1000, error, fitness])


@pytest.mark.parametrize(("share", "rules"), [(0, 2), (0.5, 3)])
def test_a_weak_match_set_is_covered(share, rules):
    given = {"condition": ["##", "11"], "action": 1, "prediction": [1, 1000]}
    model = xcs(cover_actions=1, cover_share=share, wildcard_probability=0)
    model.set_rules(given, rn.Parity(2)).choose([0, 0])
    assert len(model.rules()) == rules


# Operators


def test_users_operators_keep_the_contract_and_reach_a_file(tmp_path):
    rn.check_learner(model := xcs(**OPERATORS))
    assert reloaded(model.learn(MUX6, 10), tmp_path).get_params() == model.get_params()
    assert model.recipe_["deletion"] == Crowded(power=2) != Crowded()


class Spy:
    """Each operator leaves a mark of its own, or errs if it is told to."""

    class First(rn.Exploration):
        position: int = 0

        def choose(self, values, time, rng):
            return self.position

    class Fixed(rn.Update):
        error: float = 7

        def update(self, rule, payoff, rate):
            return rule.experience, self.error

    class Blank(rn.Mutation):
        symbol: int = 2
        place: int = 0

        def mutate(self, condition, observation, rate, rng):
            for position in range(1, len(condition)):
                condition[position + self.place] = self.symbol

    class Ones(rn.Crossover):
        def cross(self, first, second, rng):
            first[0] = second[0] = 1

    class Newest(rn.Selection):
        shift: int = 0

        def select(self, rules, niche, rng):
            return niche[-1] + self.shift

    class Last(rn.Deletion):
        slot: int = 399
        weight: float = 1

        def vote(self, rule):
            return self.weight

        def select(self, rules, rng):
            slot = self.slot
            while 0 < slot < 400 and not rules.numerosity[slot]:
                slot -= 1
            return slot


def spied(**changes):
    parts = {
        "exploration": Spy.First(),
        "update": Spy.Fixed(),
        "mutation": Spy.Blank(),
        "crossover": Spy.Ones(),
        "selection": Spy.Newest(),
        "deletion": Spy.Last(),
    }
    settings = {"wildcard_probability": 0, "crossover_rate": 1, "mutation_rate": 0}
    settings |= {"action_set_subsumption": False, "population_size": 20}
    return xcs(**settings | parts | changes)


def test_each_operator_has_its_effect():
    first = spied().learn(MUX6, 3).engine_.state.arrays["genomes"][:4].copy()
    rules = spied(population_size=400).learn(MUX6, 1000).rules()
    used = rules[rules["experience"] > 0]
    assert set(used["action"]) == {0}
    assert set(used["error"]) == {7}
    assert used["prediction"].equals(used["experience"])
    assert {c for c in rules["condition"] if "#" in c} == {"1#####"}
    model = spied().learn(MUX6, 1000)  # It is full, yet its first rules stay.
    assert (model.engine_.state.arrays["genomes"][:4] == first).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"exploration": Spy.First(position=2)}, "position in its values"),
        ({"update": Spy.Fixed(error=-1)}, "error from 0"),
        ({"update": Spy.Fixed(error=math.inf)}, "finite"),
        ({"mutation": Spy.Blank(symbol=3)}, "0, 1, and 2"),
        ({"mutation": Spy.Blank(place=9)}, "out of bounds"),
        ({"selection": Spy.Newest(shift=999)}, "slots in its niche"),
        ({"deletion": Spy.Last(slot=-1)}, "holds a rule"),
        ({"deletion": Spy.Last(slot=10**9)}, "holds a rule"),
        ({"deletion": Spy.Last(weight=-1)}, "number from 0"),
    ],
)
def test_an_operators_slip_is_named_and_loses_nothing(change, cause, tmp_path):
    model = spied(**change)
    with pytest.raises((ValueError, IndexError), match=cause):
        model.learn(MUX6, 2000)
    assert reloaded(model, tmp_path).trials_ == model.trials_


def test_a_typo_in_an_operator_gets_one_line():
    class Misspelled(rn.Deletion):
        def vote(self, rule):
            return rule.fitnes

    cause = r"Misspelled.vote cannot be compiled \(test_extending.py:\d+\).*'fitnes'"
    with pytest.raises(ValueError, match=cause) as error:
        xcs(deletion=Misspelled()).learn(MUX6, 10)
    assert "\n" not in str(error.value)


def test_an_operator_is_checked_and_cannot_change():
    with pytest.raises(ValueError, match="power must be a number"):
        Crowded(power="high")
    with pytest.raises(AttributeError, match="cannot change"):
        Crowded().power = 3
    with pytest.raises(ValueError, match="selection must be"):
        xcs(selection=Crowded())
    with pytest.raises(ValueError, match="ternary rules only"):
        xcs(mutation=Spy.Blank(), representation="interval").learn(
            rn.task("real-mux6"), 1
        )
    assert xcs(deletion="Crowded(power=3)").deletion == Crowded(power=3)


# Learners


@pytest.mark.parametrize("name", VARIANTS)
def test_our_learners_pass_check_learner(name):
    rn.check_learner(VARIANTS[name]())


def test_a_users_learner_keeps_the_contract_and_learns():
    rn.check_learner(SmallYCS)
    assert SmallYCS(random_state=0).learn(MUX6).stopped_ == "solved"


def test_check_learner_finds_a_broken_promise():
    class Restless(rn.XCS):
        def act(self, observation):
            self.engine_.state.arrays["rng"][0] += np.uint64(1)
            return super().act(observation)

    with pytest.raises(AssertionError, match="using a model changes nothing") as caught:
        rn.check_learner(Restless)
    assert "one seed" not in str(caught.value)


def test_a_plain_subclass_has_its_defaults_and_loads(tmp_path):
    class Slow(rn.XCS):
        learning_rate = 0.05

    model = reloaded(Slow(random_state=0).learn(MUX6, 100), tmp_path)
    assert (type(model), model.recipe_["learning_rate"]) == (Slow, 0.05)


SCRIPT = """
import sys, rulenet as rn
from rulenet.cli import main
from rulenet.compiled import compile_listeners

heard = []
compile_listeners.append(lambda: heard.append(True))
model, script = sys.argv[1:]
print(main(["show", model]), "own_parts" in sys.modules)
print(main(["--import", script, "learn", "mux6", "--from", model, "--trials", "9"]))
print(bool(heard))
"""


def test_a_file_imports_nothing_and_users_kernels_are_kept(run_python, tmp_path):
    model = SmallYCS().learn(MUX6, 10)
    model.evaluate(MUX6), model.save(path := tmp_path / "mine.rulenet")
    lines = run_python(
        SCRIPT, path, Path(__file__).with_name("own_parts.py")
    ).splitlines()
    assert [lines[0], *lines[-2:]] == ["2 False", "0", "False"]


def test_they_run_in_a_study_on_two_workers(tmp_path):
    learners = {"operators": xcs(**OPERATORS), "learner": SmallYCS()}
    results = rn.compare([MUX6], learners, seeds=2, trials=200, workers=2, out=tmp_path)
    for name, learner in learners.items():
        scores = results.runs.set_index("learner").loc[name, "score"].tolist()
        models = (clone(learner).set_params(random_state=seed) for seed in range(2))
        assert scores == [model.learn(MUX6, 200).evaluate(MUX6) for model in models]


def test_a_kernel_is_known_by_its_slices_and_lazy_imports(tmp_path, monkeypatch):
    def digest(part, power):
        (tmp_path / "own_settings.py").write_text(f"POWER = {power}")
        sys.modules.pop("own_settings", None)
        names = {}
        code = f"def vote(rule): return rule[{part}] ** POWER"
        exec(f"lazy from own_settings import POWER\n{code}", names)
        return code_digest([names["vote"]]), names["POWER"]

    monkeypatch.syspath_prepend(tmp_path)
    first = digest("1:3", 2)
    assert first == digest("1:3", 2) and first[1] == 2
    assert len({first[0], digest("1:4", 2)[0], digest("1:3", 30)[0]}) == 3
