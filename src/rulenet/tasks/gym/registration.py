"""Importing this module registers the named mazes with Gymnasium, once that is loaded.

Gymnasium has no plugins, and importing it would slow every start. So if it is not
here yet, a finder waits for whoever imports it.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

lazy from rulenet.tasks import mazes

ENTRY_POINT = "rulenet.tasks.gym.maze_env:MazeEnv"


def _register(gymnasium: ModuleType) -> None:
    for name in mazes.names():
        gymnasium.register(
            f"rulenet/{name.capitalize()}-v0",
            ENTRY_POINT,
            max_episode_steps=mazes.MAX_STEPS,
            kwargs={"maze": name},
        )


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        _register(module)


class _Finder:
    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name) if name == "gymnasium" else None
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
            return spec
        return None


if _gymnasium := sys.modules.get("gymnasium"):
    _register(_gymnasium)
else:
    sys.meta_path.insert(0, _Finder())
