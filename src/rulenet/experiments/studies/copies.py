"""Each run gets a faithful copy of its task, and closes what that copy opened.

Pickling alone would not do. An environment with `EzPickle` forgets all but its
constructor's arguments, and one that holds a lock or a simulator cannot be pickled.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from operator import itemgetter
from types import FunctionType, LazyImportType
from typing import Any, NamedTuple

import cloudpickle
import gymnasium
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils import EzPickle

from rulenet.experiments.studies.fingerprint import fingerprint
from rulenet.tasks.base import Task
from rulenet.tasks.gym.environment import Environment

Env = gymnasium.Env[Any, Any]
# What a run's task comes from: a task to copy, or the entry behind a Gymnasium id.
Original = Task | EnvSpec


class Packed(NamedTuple):
    """An object that can be unpacked many times, each time as a new copy."""

    data: bytes
    shared: list[Any]  # The functions and classes that were not copied.

    def unpack(self) -> Any:
        unpickler = _Unpickler(BytesIO(self.data))
        unpickler.shared = self.shared
        return unpickler.load()


def pack(value: Any, *, travels: bool) -> Packed:
    """Pack for another process if it `travels`, and else share code with the copies."""
    pickler = (_Pickler if travels else _SharingPickler)(buffer := BytesIO())
    try:
        pickler.dump(value)
    except Exception as error:
        fault = "sent to a worker" if travels else "copied"
        raise pickle.PicklingError(f"it cannot be {fault}: {error}") from error
    return Packed(buffer.getvalue(), pickler.shared)


@contextmanager
def opened(copy: Original) -> Iterator[Task]:
    """Give the task of an unpacked copy, and close its environment afterwards."""
    task = Environment(copy) if isinstance(copy, EnvSpec) else copy
    try:
        yield task
    finally:
        if isinstance(task, Environment):
            task.env.close()


@contextmanager
def borrowed(original: Original) -> Iterator[Task]:
    """Lend a copy to look at, since even asking for its schema plays an environment."""
    try:
        packed = pack(original, travels=False)
    except pickle.PicklingError as error:
        raise ValueError(
            f"the task {original!r} cannot be copied for each run ({error.__cause__}): "
            "register an environment with Gymnasium, or open that part when it is used"
        ) from None
    with opened(packed.unpack()) as task:
        yield task


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: BytesIO) -> None:
        super().__init__(file)
        self.shared: list[Any] = []
        self.owner: Env | None = None  # The environment whose attribute is on trial.

    def reducer_override(self, value: Any) -> Any:
        if value is self.owner:
            return int, ()
        if isinstance(value, LazyImportType):
            return itemgetter(0), ([value.resolve()],)
        if not isinstance(value, gymnasium.Env) or not (make := _maker(value)):
            return super().reducer_override(value)
        kept = {n: v for n, v in vars(value).items() if self._can_pack(v, value)}
        if len(kept) == len(vars(value)) and not isinstance(value, EzPickle):
            return NotImplemented
        left = {
            n: (type(v).__name__, fingerprint(v))
            for n, v in vars(value).items()
            if n not in kept
        }
        return make, (), (kept, left), None, None, _restore

    def _can_pack(self, attribute: Any, owner: Env) -> bool:
        trial = type(self)(BytesIO())
        trial.owner = owner
        try:
            trial.dump(attribute)
        except Exception:
            return False
        return True


class _SharingPickler(_Pickler):
    """Unpickling a script's class in its own process would overwrite its methods."""

    def persistent_id(self, value: Any) -> int | None:
        if not isinstance(value, type | FunctionType):
            return None
        self.shared.append(value)
        return len(self.shared) - 1


class _Unpickler(pickle.Unpickler):
    shared: list[Any]

    def persistent_load(self, place: int) -> Any:
        return self.shared[place]


def _maker(env: Env) -> Callable[[], Env] | None:
    """Find how an environment was constructed, if it says."""
    if isinstance(env, gymnasium.Wrapper):
        return None
    if isinstance(env, EzPickle):
        return partial(type(env), *env._ezpickle_args, **env._ezpickle_kwargs)
    return partial(_unwrapped, env.spec) if env.spec else None


def _unwrapped(spec: EnvSpec) -> Env:
    return gymnasium.make(spec).unwrapped


def _restore(env: Env, state: tuple[dict[str, Any], dict[str, Any]]) -> None:
    """Give a newly made environment the state of the original."""
    kept, left = state
    for name, (kind, digest) in left.items():
        made = getattr(env, name, None)
        if type(made).__name__ == kind and fingerprint(made) != digest:
            env.close()
            raise ValueError(
                f"{type(env).__name__}.{name} has changed since it was made, and "
                "cannot be copied: set it through the constructor"
            )
    vars(env).update(kept)
