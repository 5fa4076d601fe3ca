"""Keeping compiled kernels on disk, and telling listeners when one is missing.

Numba's own cache watches one source file, and lists a function's kernels in an index
that two processes can spoil. Here each kernel is one file, named by all it came from.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from time import time
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core import caching, compiler, config, serialize, types
from numba.misc.appdirs import user_cache_dir

from rulenet.compiled import compile_listeners
from rulenet.compiled.source import digest_of, is_ours

_SUFFIX = ".rulenet-kernel"
_KEPT_FOR = 30 * 24 * 3600  # Seconds.


class KernelCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self.function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        # A file may be missing, out of reach or cut short.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            if path := self._path(signature, context):
                saved = pickle.loads(path.read_bytes())
                with suppress(OSError):
                    os.utime(path)  # In use, so not to be pruned.
                return compiler.CompileResult._rebuild(context, *saved)
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.target_context)
        if path is None or result.library.has_dynamic_globals:
            return
        with suppress(OSError):  # With nowhere to write, compile at every start.
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_stem(uuid4().hex)
            draft.write_bytes(serialize.dumps(result._reduce()))
            draft.replace(path)
            _prune(path.parent)

    def _path(self, signature: Any, context: Any) -> Path | None:
        definitions = [self.function, *_classes(signature)]
        if not all(map(is_ours, definitions)):
            return None
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__
        machine = context.codegen().magic_tuple(), config.BOUNDSCHECK
        names = [f"{d.__module__}.{d.__qualname__}" for d in definitions]
        key = f"{versions} {machine} {names} {signature} {digest_of(definitions)}"
        name = f"{self.function.__name__}-{hashlib.sha256(key.encode()).hexdigest()}"
        return Path(config.CACHE_DIR or user_cache_dir("rulenet"), name + _SUFFIX)


def _classes(kinds: Any) -> Iterator[type]:
    """List the NamedTuples within some Numba types."""
    for kind in kinds:
        if isinstance(kind, types.BaseNamedTuple):
            yield kind.instance_class
        if isinstance(kind, types.BaseTuple):
            yield from _classes(kind)


@cache
def _prune(folder: Path) -> None:
    """Delete the kernels that have long gone unused. The folder may be shared."""
    for path in folder.glob(f"*{_SUFFIX}"):
        with suppress(OSError):
            if time() - path.stat().st_mtime > _KEPT_FOR:
                path.unlink()
