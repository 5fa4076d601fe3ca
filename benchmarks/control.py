"""Control with default settings: returns, the cut, and time beside xcsf.

python benchmarks/control.py (returns | unseen | time | function) [--seeds N]

Returns are taken on episodes whose seeds neither `evaluate` nor `cut` has used.
"""

import argparse
from collections.abc import Callable
from functools import partial
from statistics import median
from time import process_time
from typing import Any

import gymnasium as gym
import numpy as np

import rulenet as rn
from rulenet.systems.registry import LEARNERS

Env = gym.Env[Any, Any]


class Reseeded(gym.Wrapper[Any, Any, Any, Any]):
    """Each episode gets a new seed, from a million on."""

    episode = 10**6

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.episode += 1
        return self.env.reset(seed=self.episode)


def altered(name: str, **constants: float) -> Env:
    env = gym.make(name)
    vars(env.unwrapped).update(constants)
    return env


def pole_without_speeds() -> Env:
    env = gym.make("CartPole-v1")
    whole: Any = env.observation_space
    space = gym.spaces.Box(whole.low[::2], whole.high[::2])
    return gym.wrappers.TransformObservation(env, lambda seen: seen[::2], space)


def three_forces(name: str) -> Env:
    env = gym.make(name)
    most = env.action_space.high  # type: ignore[attr-defined]
    return gym.wrappers.TransformAction(
        env, lambda action: (action - 1) * most, gym.spaces.Discrete(3)
    )


def made(name: str, **options: Any) -> Callable[[], Env]:
    return partial(gym.make, name, **options)


# How to make each task, its trials, and the hundreds of episodes that score it.
TASKS = {
    "CartPole": (made("CartPole-v1"), 2000, 1),
    "MountainCar": (made("MountainCar-v0"), 2000, 2),
    "Acrobot": (made("Acrobot-v1"), 2000, 2),
    "FrozenLake": (made("FrozenLake-v1"), 20_000, 20),
    "FrozenLake, firm": (made("FrozenLake-v1", is_slippery=False), 20_000, 1),
    "CliffWalking": (made("CliffWalking-v1", max_episode_steps=1000), 20_000, 1),
    "Taxi": (made("Taxi-v4"), 20_000, 10),
    "Blackjack": (made("Blackjack-v1"), 20_000, 200),
}
# The defaults were not chosen on these.
UNSEEN = {
    "CartPole, twice the gravity": (
        partial(altered, "CartPole-v1", gravity=19.6),
        1000,
        1,
    ),
    "MountainCar, weak": (partial(altered, "MountainCar-v0", force=0.0008), 1000, 1),
    "CartPole, no speeds, memory=1": (pole_without_speeds, 1000, 1),
    "Pendulum, 3 torques": (partial(three_forces, "Pendulum-v1"), 500, 1),
    "LunarLander": (made("LunarLander-v3"), 1500, 1),
    "FrozenLake 8x8": (made("FrozenLake8x8-v1"), 4000, 5),
    "CliffWalking, slippery": (
        made("CliffWalkingSlippery-v1", max_episode_steps=1000),
        1000,
        2,
    ),
    "Taxi, rainy": (made("Taxi-v4", is_rainy=True), 5000, 5),
}
FUNCTIONS = {
    "sin(2πx)": (lambda x: np.sin(2 * np.pi * x[0]), 1),
    "sin(2π(x + y))": (lambda x: np.sin(2 * np.pi * x.sum()), 2),
    "exp(-10|x|²), 3 inputs": (lambda x: np.exp(-10 * x @ x), 3),
}


def score(model: Any, env: Env, hundreds: int) -> float:
    env = Reseeded(env)
    return float(np.mean([model.evaluate(env) for _ in range(hundreds)]))


def returns(tasks: dict[str, Any], options: argparse.Namespace) -> None:
    for name, (make, trials, hundreds) in tasks.items():
        if options.only and name not in options.only:
            continue
        print(f"{name}: random {rn.Environment(make()).random_return():.4g}")
        for seed in range(options.seeds):
            learner, memory = LEARNERS[options.learner], int("memory" in name)
            model = learner(random_state=seed, memory=memory).learn(make(), 1)
            began = process_time()
            model.learn(make(), (options.trials or trials) - 1)
            seconds = process_time() - began
            line = f"  seed {seed}: return {score(model, make(), hundreds):.4g}, "
            line += f"{len(model.rules()):,} rules, {seconds:.1f} s"
            if seed < options.cuts:
                began, small = process_time(), model.cut(make())
                line += f"; cut in {process_time() - began:.1f} s to "
                line += f"{len(small.rules())}, {score(small, make(), hundreds):.4g}"
            print(line, flush=True)


def step_times() -> tuple[float, float]:
    """Time 300 trials, and then the same calls of the environment alone."""
    calls: list[tuple[bool, Any]] = []

    class Noted(gym.Wrapper[Any, Any, Any, Any]):
        def reset(self, *, seed: Any = None, options: Any = None) -> Any:
            calls.append((True, seed))
            return self.env.reset(seed=seed)

        def step(self, action: Any) -> Any:
            calls.append((False, action))
            return self.env.step(action)

    env = gym.make("CartPole-v1")
    rn.XCS(random_state=0).learn(Noted(env), 300)
    began = process_time()
    rn.XCS(random_state=0).learn(env, 300)
    middle = process_time()
    for is_reset, value in calls:
        env.reset(seed=value) if is_reset else env.step(value)
    alone = process_time() - middle
    return 1e6 * (middle - began - alone) / len(calls), 1e6 * alone / len(calls)


def time_to_solve(seed: int) -> float:
    """Train until a check passes, as `xcsf_runs.gym` does. Checks are not timed."""
    model, env, seconds = rn.XCS(random_state=seed), gym.make("CartPole-v1"), 0.0
    while model.trials_ < 2000:
        began = process_time()
        model.learn(env, 10)
        seconds += process_time() - began
        if model.summary()["performance"] > 300 and model.evaluate(env) >= 475:
            return seconds
    return float("inf")


def times(options: argparse.Namespace) -> None:
    import xcsf_runs

    print("A step: ours {:.1f} µs, the environment's {:.1f} µs".format(*step_times()))
    seeds = range(options.seeds)
    theirs = [xcsf_runs.gym("CartPole-v1", seed, 10) for seed in seeds]
    for name, seconds in {
        "rulenet": [round(time_to_solve(seed), 2) for seed in seeds],
        "xcsf": [run["seconds"] if run["solved"] else float("inf") for run in theirs],
    }.items():
        print(f"{name} solves CartPole in {median(seconds):.2f} s, of {seconds}")


def functions(options: argparse.Namespace) -> None:
    for name, (function, inputs) in FUNCTIONS.items():
        task = rn.RealFunction(function, [(0, 1)] * inputs)
        for prediction in "linear", "constant":
            learner = partial(LEARNERS[options.learner], prediction=prediction)
            errors = [
                learner(random_state=seed).learn(task, 20_000).evaluate(task)
                for seed in range(options.seeds)
            ]
            print(f"{name}, {prediction}: mean error {np.mean(errors):.4f}")


if __name__ == "__main__":
    parts: dict[str, Any] = {
        "returns": partial(returns, TASKS),
        "unseen": partial(returns, UNSEEN),
        "time": times,
        "function": functions,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts, nargs="?", default="returns")
    parser.add_argument("--tiny", action="store_true", help="only see that it runs")
    parser.add_argument("--learner", choices=LEARNERS, default="xcs")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--trials", type=int, help="instead of each task's own")
    parser.add_argument("--cuts", type=int, default=0, help="cut so many of the seeds")
    parser.add_argument("--only", nargs="+", metavar="TASK", choices=TASKS | UNSEEN)
    options = parser.parse_args()
    if options.tiny:
        options.seeds, options.trials, options.only = 1, 3, ["CartPole"]
    parts[options.part](options)
