"""Keeping compiled kernels on disk, and telling listeners when one is missing."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from inspect import getmodule
from pathlib import Path
from pickle import UnpicklingError
from typing import Any
from uuid import uuid4

import numpy as np
from numba.core import caching, config, types
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parents[1]

# Each is called just before a kernel is compiled, which takes seconds.
compile_listeners: list[Callable[[], None]] = []


@cache
def _directory() -> Path:
    """Name the directory after all our source; Numba alone watches just one file."""
    digest = hashlib.sha256(f"{config.BOUNDSCHECK} {np.__version__}".encode())
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return Path(config.CACHE_DIR or user_cache_dir("rulenet"), digest.hexdigest()[:16])


def is_hashed(definition: Any) -> bool:
    """Say whether an edit to `definition` changes the cache's directory."""
    file = getattr(getmodule(definition), "__file__", None)
    return file is not None and Path(file).is_relative_to(_PACKAGE)


def _is_own(kind: Any) -> bool:
    """Say whether every class within a Numba type is covered by the source hash."""
    if not isinstance(kind, types.BaseNamedTuple):
        return not isinstance(kind, types.BaseTuple) or all(map(_is_own, kind))
    return is_hashed(kind.instance_class) and all(map(_is_own, kind))


class _Locator(caching.InTreeCacheLocator):
    def get_cache_path(self) -> str:
        return str(_directory())

    def get_source_stamp(self) -> int:
        return 0  # The directory's name says it all, so installs can share it.

    def ensure_cache_path(self) -> None:
        with suppress(OSError):  # With nowhere to write, compile at every start.
            super().ensure_cache_path()


class _Storage(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)


class KernelCache(caching.FunctionCache):
    _impl_class = _Storage

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler, which doubles a warm start.
        try:
            result = self._load_overload(signature, context)
        except (OSError, EOFError, UnpicklingError):  # Out of reach, or cut short.
            result = None
            with suppress(OSError):
                self.flush()
        if result is None:
            for listener in compile_listeners:
                listener()
        return result

    def save_overload(self, signature: Any, result: Any) -> None:
        # Numba would number its files, and two processes can pick the same number.
        self._cache_file._data_name = lambda _: f"{uuid4().hex}.nbc"
        if all(map(_is_own, signature)):
            with suppress(OSError):
                super().save_overload(signature, result)
