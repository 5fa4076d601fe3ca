"""The same code learns the same on another CPU, bounds-checked or interpreted."""

import pytest

DIGEST = """
import hashlib, sys
import numpy as np
import rulenet as rn

learner, trials, size = getattr(rn, sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
for bits in map(int, sys.argv[4:]):
    model = learner(population_size=size, random_state=0)
    if bits > 0:  # Else rules come from a replay.
        model.set_params(ga_threshold=1, crossover_rate=0.5, mutation_rate=0.05)
    if bits > 0 and learner is rn.RBNLCS:
        model.set_params(cycles=9, max_connectivity=6, mutate_connectivity=True)
    bits, task = abs(bits), rn.Parity(bits) if bits > 0 else rn.task(f"carry{-bits}")
    model.learn(task, trials)
    rows = np.random.default_rng(0).integers(2, size=(trials, bits))
    found = model.rules(text=False), model.history_
    text = "".join(table.round(6).to_csv() for table in found)
    text += str((model.match(rows).tolist(), model.act(rows).tolist()))
    text += str([model.match(row).tolist() for row in rows[:3]])
    print(hashlib.sha256(text.encode()).hexdigest())
"""
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
CHECKED, INTERPRETED = {"NUMBA_BOUNDSCHECK": 1}, {"NUMBA_DISABLE_JIT": 1}


@pytest.mark.parametrize(
    ("environment", "arguments"),
    [
        # 510 rules and their two offspring fill the slots exactly.
        pytest.param(GENERIC, "RBNLCS 700 510 1 11 20 65 -14", id="without AVX-512"),
        pytest.param(CHECKED, "RBNLCS 700 510 1 12 20 65 -14", id="bounds checked"),
        pytest.param(INTERPRETED, "RBNLCS 20 6 4 13", id="interpreted"),
        pytest.param(INTERPRETED, "YCS 60 6 4 65", id="interpreted ternary"),
        pytest.param(INTERPRETED, "XCS 150 20 -4", id="interpreted discovery"),
    ],
)
def test_same_answers(environment, arguments, run_python, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["-c", *arguments.split()])
    exec(DIGEST, {})
    here = capsys.readouterr().out
    assert len(here.split()) == len(arguments.split()) - 3
    assert run_python(DIGEST, *arguments.split(), **environment) == here
