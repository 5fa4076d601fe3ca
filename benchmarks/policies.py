"""RuleNetPolicy with default settings, beside Stable-Baselines3's PPO.

python benchmarks/policies.py [--unseen] [--only NAME...] [--seeds N]
                              [--ppo TIMES [--ppo-seeds N]]

Returns are means over the seeds 0 to 99, which learning never plays. Times are CPU
time in one process, after compiling. PPO stops at the bar, or after TIMES our time.
The lander needs gymnasium[box2d], and three unseen tasks need gymnasium[mujoco].
"""

import argparse
from copy import deepcopy
from functools import cache
from statistics import median
from time import process_time
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rulenet as rn


class Case(NamedTuple):
    id: str
    steps: int
    bar: float = np.inf  # The return that counts as good control.
    early: int = 0  # Steps after which the return is also taken.
    constants: tuple[tuple[str, Any], ...] = ()

    def make(self) -> gym.Env[Any, Any]:
        env = gym.make(self.id)
        vars(env.unwrapped).update(self.constants)
        return env


CASES = {
    "CartPole": Case("CartPole-v1", 30_000, 500, 5000),
    "MountainCar": Case("MountainCar-v0", 300_000, -106, 60_000),
    "Acrobot": Case("Acrobot-v1", 300_000, -85, 100_000),
    "Pendulum": Case("Pendulum-v1", 300_000, -200, 100_000),
    "MountainCarContinuous": Case("MountainCarContinuous-v0", 200_000, 92),
    "LunarLander": Case("LunarLander-v3", 1_000_000, 230, 500_000),
    "LunarLanderContinuous": Case("LunarLanderContinuous-v3", 1_000_000, 230, 500_000),
}
UNSEEN = {
    "HeavyPole": CASES["CartPole"]._replace(constants=(("gravity", 19.6),)),
    "WeakCar": Case("MountainCar-v0", 300_000, constants=(("force", 0.0008),)),
    "HeavyAcrobot": Case("Acrobot-v1", 300_000, constants=(("LINK_MASS_2", 1.5),)),
    "HeavyPendulum": Case("Pendulum-v1", 300_000, constants=(("m", 1.5),)),
    "InvertedPendulum": Case("InvertedPendulum-v5", 100_000, 1000),
    "Swimmer": Case("Swimmer-v5", 1_000_000),
    "Hopper": Case("Hopper-v5", 1_000_000),
}
# RL Baselines3 Zoo's settings: environments, steps, whether to normalise, and PPO's.
# fmt: off
LANDER = 16, 10**6, False, {"n_steps": 1024, "batch_size": 64, "gae_lambda": 0.98,
                            "gamma": 0.999, "n_epochs": 4, "ent_coef": 0.01}
ZOO: dict[str, tuple[int, int, bool, dict[str, Any]]] = {
    "CartPole-v1": (8, 10**5, False, {
        "n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98,
        "n_epochs": 20, "learning_rate": lambda left: 0.001 * left,
        "clip_range": lambda left: 0.2 * left}),
    "MountainCar-v0": (16, 10**6, True, {
        "n_steps": 16, "gae_lambda": 0.98, "n_epochs": 4}),
    "Acrobot-v1": (16, 10**6, True, {
        "n_steps": 256, "gae_lambda": 0.94, "n_epochs": 4}),
    "Pendulum-v1": (4, 10**5, False, {
        "n_steps": 1024, "gamma": 0.9, "learning_rate": 1e-3, "use_sde": True,
        "sde_sample_freq": 4}),
    "MountainCarContinuous-v0": (1, 20_000, True, {
        "batch_size": 256, "n_steps": 8, "gamma": 0.9999, "learning_rate": 7.77e-5,
        "ent_coef": 0.00429, "clip_range": 0.1, "gae_lambda": 0.9, "max_grad_norm": 5,
        "vf_coef": 0.19, "use_sde": True,
        "policy_kwargs": {"log_std_init": -3.29, "ortho_init": False}}),
    "LunarLander-v3": LANDER,
    "LunarLanderContinuous-v3": LANDER,
    "InvertedPendulum-v5": (1, 10**6, True, {
        "n_steps": 32, "gamma": 0.999, "learning_rate": 0.000222425,
        "ent_coef": 1.37976e-7, "clip_range": 0.4, "n_epochs": 5, "gae_lambda": 0.9,
        "max_grad_norm": 0.3, "vf_coef": 0.19816}),
    "Swimmer-v5": (4, 10**6, True, {
        "gamma": 0.9999, "n_steps": 1024, "batch_size": 256, "learning_rate": 6e-4,
        "gae_lambda": 0.98}),
    "Hopper-v5": (1, 10**6, True, {
        "batch_size": 32, "n_steps": 512, "gamma": 0.999, "learning_rate": 9.80828e-5,
        "ent_coef": 0.00229519, "n_epochs": 5, "gae_lambda": 0.99,
        "max_grad_norm": 0.7, "vf_coef": 0.835671,
        "policy_kwargs": {"log_std_init": -2, "ortho_init": False,
                          "activation_fn": "ReLU", "net_arch": [256, 256]}}),
}
# fmt: on


class Noted(gym.Wrapper[Any, Any, Any, Any]):
    """Notes the seed and the actions of each episode."""

    def __init__(self, case: Case) -> None:
        super().__init__(case.make())
        self.episodes = list[tuple[int, list[Any]]]()

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        self.actions: list[Any] = []
        self.episodes.append((seed, self.actions))
        return self.env.reset(seed=seed)

    def step(self, action: Any) -> Any:
        self.actions.append(action)
        return self.env.step(action)


class Recorded(Noted):
    """Times a sample of the episodes with no learner, through the same wrapper."""

    def __init__(self, case: Case) -> None:
        super().__init__(case)
        self.twin, self.seconds, self.steps = Noted(case), 0.0, 0

    def repeat(self) -> None:
        """Play one in ten again. Doing so as we go evens out a busy machine."""
        began = process_time()
        while len(self.episodes) >= 10:
            (seed, actions), self.episodes = self.episodes[9], self.episodes[10:]
            self.twin.reset(seed=seed)
            for action in actions:
                self.twin.step(action)
            self.steps += len(actions)
        self.seconds += process_time() - began


def ours(case: Case, seed: int) -> dict[str, float]:
    """Learn once, and keep each new policy with the time at which it was found."""
    env, recorded = case.make(), Recorded(case)
    found, began = list[tuple[float, Any]](), process_time()

    def keep(policy: Any) -> None:
        nonlocal began
        now = process_time()
        if not found or found[-1][1].rule_set().rules != policy.rule_set().rules:
            found.append((now - began, deepcopy(policy)))
        recorded.repeat()
        began += process_time() - now

    policy = rn.RuleNetPolicy(random_state=seed)
    policy.learn(recorded, case.steps, callback=keep, every=1000)
    seconds, step = process_time() - began, recorded.seconds / recorded.steps
    score = cache(lambda place: found[place][1].evaluate(env))
    last = len(found) - 1
    early = sum(each.steps_ <= (case.early or case.steps) for _, each in found) - 1
    passing = (
        time
        for place, (time, each) in enumerate(found)
        if each.summary()["return"] >= case.bar - 0.25 * abs(case.bar) < np.inf
        and score(place) >= case.bar
    )
    return {
        "return": score(last),
        "rules": policy.summary()["rules"],
        "numbers": policy.summary()["numbers"],
        "early return": score(early),
        "early numbers": found[early][1].summary()["numbers"],
        "seconds": seconds,
        "seconds to bar": next(passing, np.inf),
        "own µs": 1e6 * (seconds / policy.steps_ - step),
        "env µs": 1e6 * step,
    }


def ppo(case: Case, seed: int, our_seconds: float, times: float) -> tuple[float, ...]:
    """Test whenever the time has grown by a quarter. Give return, steps and seconds."""
    import torch
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env
    from stable_baselines3.common.vec_env import VecNormalize

    torch.set_num_threads(1)
    count, steps, normalises, settings = deepcopy(ZOO[case.id])
    if "activation_fn" in (network := settings.get("policy_kwargs", {})):
        network["activation_fn"] = getattr(torch.nn, network["activation_fn"])
    envs: Any = make_vec_env(case.make, count, seed=10**6 * (1 + seed))
    if normalises:
        envs = VecNormalize(envs, gamma=settings.get("gamma", 0.99))
    model = PPO("MlpPolicy", envs, seed=10**6 * (1 + seed), **settings)

    def test(episodes: int) -> float:
        games = [case.make() for _ in range(episodes)]
        seen = {env: env.reset(seed=seed)[0] for seed, env in enumerate(games)}
        total = 0.0
        while seen:
            rows = np.array(list(seen.values()))
            rows = envs.normalize_obs(rows) if normalises else rows
            actions = model.predict(rows, deterministic=True)[0]
            for env, action in zip(list(seen), actions, strict=True):
                seen[env], reward, *ends, _ = env.step(action)
                total += float(reward)
                if any(ends):
                    del seen[env]
        return total / episodes

    due, began, seconds = our_seconds, process_time(), 0.0

    def goes_on(*_: Any) -> bool:
        nonlocal due, began, seconds
        if (seconds := process_time() - began) < due:
            return True
        if seconds >= times * our_seconds:
            return False
        due = min(1.25 * seconds, times * our_seconds)
        is_near = case.bar < np.inf and test(10) >= case.bar - 0.1 * abs(case.bar)
        has_passed = is_near and test(100) >= case.bar
        began = process_time() - seconds
        return not has_passed

    model.learn(steps, callback=goes_on)
    return test(100), model.num_timesteps, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--unseen", action="store_true")
    parser.add_argument("--only", nargs="+", choices=[*CASES, *UNSEEN])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--ppo", type=float, metavar="TIMES")
    parser.add_argument("--ppo-seeds", type=int, default=1)
    parser.add_argument("--tiny", action="store_true")
    options = parser.parse_args()
    names = options.only or (UNSEEN if options.unseen else CASES)
    cases = {name: (CASES | UNSEEN)[name] for name in names}
    if options.tiny:
        cases, options.seeds = {"CartPole": Case("CartPole-v1", 5000, 500, 2000)}, 1
    rn.RuleNetPolicy(random_state=0).learn("CartPole-v1", 3000, workers=1)  # Compiles.
    for name, case in cases.items():
        runs = [ours(case, seed) for seed in range(options.seeds)]
        medians = {key: median(run[key] for run in runs) for key in runs[0]}
        print(f"{name}: the median, and each seed")
        for key, value in medians.items():
            each = " ".join(f"{run[key]:.4g}" for run in runs)
            print(f"  {key:15}{value:8.4g}   {each}", flush=True)
        if options.ppo:
            seconds = min(medians["seconds to bar"], medians["seconds"])
            seeds = range(options.ppo_seeds)
            rivals = [ppo(case, seed, seconds, options.ppo) for seed in seeds]
            for rival in rivals:
                print(
                    "  PPO returns {:.1f} after {:,} steps and {:.1f} s".format(*rival)
                )
            ratio = median(rival[2] for rival in rivals) / seconds
            print(f"  Its median is {ratio:.1f} times our {seconds:.2f} s", flush=True)


if __name__ == "__main__":
    main()
