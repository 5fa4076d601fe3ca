"""Keeping compiled kernels on disk, and telling listeners when one is missing.

Numba's own cache watches one source file, and lists a function's kernels in an index
that two processes can spoil. Here each kernel is one file, named by all it came from.
"""

import hashlib
import io
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from time import time
from typing import Any
from uuid import uuid4

import numba
import numpy as np
from numba.core import caching, compiler, config, serialize, types
from numba.core.compiler_lock import global_compiler_lock
from numba.misc.appdirs import user_cache_dir
lazy from filelock import FileLock

from rulenet.compiled import COMMON_CPU, COMMON_FEATURES, SHIPPED, compile_listeners
from rulenet.compiled.source import code_digest, source_digest

_SUFFIX = ".rulenet-kernel"
_PATIENCE = 15  # Seconds to wait for another process, which may have been suspended.
_KEPT_FOR = 30 * 24 * 3600  # Seconds.


class KernelCache(caching.NullCache):
    def __init__(self, function: Any) -> None:
        self.function, self.claims = function, ExitStack()

    def attach(self, dispatcher: Any) -> None:
        """Serve a dispatcher, and free a kernel's lock however its compiling ends."""
        compile_or_load = dispatcher.compile

        def releasing(signature: Any) -> Any:
            with global_compiler_lock, self.claims:
                return compile_or_load(signature)

        dispatcher._cache, dispatcher.compile = self, releasing

    def load_overload(self, signature: Any, context: Any) -> Any:
        if found := self._read(signature, context):
            return found
        for listener in compile_listeners:
            listener()
        # If another process is compiling this kernel, it will be done sooner than we.
        lock = next(self._paths(signature, context)).with_suffix(".lock")
        with suppress(OSError, NotImplementedError):  # That includes a timeout.
            self.claims.enter_context(_held(lock))
        return self._read(signature, context)

    def _read(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            # A file may be missing, out of reach or cut short.
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                reader = _Reader(io.BytesIO(path.read_bytes()))
                reader.classes = list(_classes(signature))
                saved = reader.load()
                with suppress(OSError):
                    os.utime(path)  # In use, so not to be pruned.
                return compiler.CompileResult._rebuild(context, *saved)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:
            return
        path = next(self._paths(signature, result.target_context))
        writer = _Writer(data := io.BytesIO())
        writer.classes = list(_classes(signature))
        writer.dump(result._reduce())
        with suppress(OSError):  # With nowhere to write, compile at every start.
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_stem(uuid4().hex)
            draft.write_bytes(data.getvalue())
            draft.replace(path)
            _prune(path.parent)

    def _paths(self, signature: Any, context: Any) -> Iterator[Path]:
        """Give the user's own file, then the package's if this CPU can run that."""
        code = code_digest([self.function, *_classes(signature)])
        versions = sys.implementation.cache_tag, numba.__version__, np.__version__[0]
        origin = code, source_digest("compiled"), versions, config.BOUNDSCHECK
        triple, cpu, features = context.codegen().magic_tuple()
        homes = [(Path(config.CACHE_DIR or user_cache_dir("rulenet")), cpu, features)]
        if set(COMMON_FEATURES.split(",")) <= {"", *features.split(",")}:
            homes.append((SHIPPED, COMMON_CPU, COMMON_FEATURES))
        for folder, *machine in homes:
            key = (
                f"{self.function.__qualname__} {signature} {origin} {triple} {machine}"
            )
            digest = hashlib.sha256(key.encode()).hexdigest()[:32]
            yield folder / f"{self.function.__name__}-{digest}{_SUFFIX}"


@contextmanager
def _held(lock: Path) -> Iterator[None]:
    try:
        with FileLock(lock, _PATIENCE):
            yield
    finally:
        with suppress(OSError):
            lock.unlink()


class _Writer(serialize.NumbaPickler):
    """It writes a signature's classes as numbers, since a user's cannot be imported."""

    classes: list[type]

    def persistent_id(self, value: Any) -> int | None:
        is_listed = isinstance(value, type) and value in self.classes
        return self.classes.index(value) if is_listed else None


class _Reader(pickle.Unpickler):
    classes: list[type]

    def persistent_load(self, number: int) -> type:
        return self.classes[number]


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
