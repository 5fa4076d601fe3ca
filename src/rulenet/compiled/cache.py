"""Keeping compiled kernels on disk, and telling listeners when one is missing."""

import hashlib
import os
from contextlib import suppress
from functools import cache
from inspect import getmodule
from pathlib import Path
from pickle import UnpicklingError
from shutil import rmtree
from time import time
from typing import Any
from uuid import uuid4

import numpy as np
from numba.core import caching, config, types
from numba.misc.appdirs import user_cache_dir

from rulenet.compiled import compile_listeners

_PACKAGE = Path(__file__).parents[1]
_KEPT_FOR = 30 * 24 * 3600  # Seconds.


@cache
def source_digest() -> str:
    """Tell this rulenet from any whose source differs."""
    digest = hashlib.sha256()
    for source in sorted(_PACKAGE.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


@cache
def _directory() -> Path:
    """Name the directory after all our source; Numba alone watches just one file."""
    build = f"{config.BOUNDSCHECK} {np.__version__} {source_digest()}"
    name = hashlib.sha256(build.encode()).hexdigest()[:16]
    directory = Path(config.CACHE_DIR or user_cache_dir("rulenet"), name)
    with suppress(OSError):
        os.utime(directory)  # In use, so not to be pruned.
    return directory


@cache
def _prune() -> None:
    """Delete the directories of other sources that have long gone unused.

    The parent may be shared, so only a directory that holds nothing but kernels goes.
    """
    for directory in _directory().parent.glob("[0-9a-f]" * 16):
        with suppress(OSError):
            is_old = time() - directory.stat().st_mtime > _KEPT_FOR
            if is_old and not directory.is_symlink():
                files = list(directory.iterdir())
                if files and all({".nbi", ".nbc"} & {*f.suffixes} for f in files):
                    rmtree(directory)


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
                _prune()
