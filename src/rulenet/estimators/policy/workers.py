"""Playing games on all cores. An episode depends on its game, not on its worker."""

import signal
from collections.abc import Iterator, Sequence
from dataclasses import replace
from time import perf_counter
from typing import Any

import gymnasium
from gymnasium.envs.registration import EnvSpec, load_env_creator
lazy from joblib import cpu_count
lazy from joblib.externals.loky import ProcessPoolExecutor

from rulenet.estimators.policy.episodes import Env, Episode, Game, play_all
from rulenet.estimators.policy.interface import Interface

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
WORTH_STARTING = 5.0  # Seconds of play that must lie ahead, since workers start slowly.
IDLE = 30  # Seconds after which a worker ends, as when our own process was killed.

_own_env: list[Env] = []  # In a worker.


class Workers:
    """Plays in this process at first, and in `count` others once they are ready.

    With `count=None` there is one for each core, if the budget is large enough.
    """

    def __init__(
        self, env: Env, interface: Interface, count: int | None, steps: int
    ) -> None:
        self.env, self.interface = env, interface
        self.count, self.budget = count, steps
        self.seconds, self.steps = 0.0, 0  # Of play in this process.
        self.executor: Any = None
        if count:
            self._start(count).result()

    def play(self, games: Sequence[Game]) -> Iterator[Episode]:
        if self.count and self.count > 1 and self.ready.done():
            size = -(-len(games) // (2 * self.count))
            shares = [games[i : i + size] for i in range(0, len(games), size)]
            for episodes in self.executor.map(
                _play, [self.interface] * len(shares), shares
            ):
                yield from episodes
            return
        began = perf_counter()
        for episode in play_all(self.env, self.interface, games):
            self.steps += len(episode.rewards)
            yield episode
        self.seconds += perf_counter() - began
        ahead = self.seconds * (self.budget / self.steps - 1)
        if not self.count and self.seconds > 0.2 and ahead > WORTH_STARTING:
            self.count = cpu_count()
            if self.count > 1:
                self._start(self.count)

    def close(self) -> None:
        if self.executor:
            self.executor.shutdown(kill_workers=True)

    def _start(self, count: int) -> Any:
        spec: Any = self.env.spec
        if isinstance(spec.entry_point, str):  # A script's own class must travel whole.
            spec = replace(spec, entry_point=load_env_creator(spec.entry_point))
        self.executor = ProcessPoolExecutor(
            count, initializer=_serve, initargs=(spec,), env=ONE_THREAD, timeout=IDLE
        )
        self.ready = self.executor.submit(int)
        return self.ready


def _serve(spec: EnvSpec) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Our own process answers Ctrl-C.
    _own_env.append(gymnasium.make(spec))


def _play(interface: Interface, games: Sequence[Game]) -> list[Episode]:
    return list(play_all(_own_env[0], interface, games))
