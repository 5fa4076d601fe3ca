"""A digest of an object's state, and of all the user's code that it can reach.

Functions count by their compiled source. So a notebook's cell is known as well as a
file, and a change of comments or line ends is no change. Libraries are not followed
inside: they count by their version, and by the file that defines the name.
"""

import dis
import hashlib
import random
import site
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import gymnasium
import numpy as np

from rulenet.compiled.source import global_value

PLAIN = str, bool, int, float, complex, type(None)
# A stream's position changes with use, and says nothing of what is drawn from it.
STREAMS = np.random.Generator, np.random.RandomState, random.Random
# Python and Gymnasium fill these in as an object is used.
BOOKKEEPING = {"_np_random", "_np_random_seed", "_abc_impl", "__slotnames__", "__doc__"}
BOOKKEEPING |= {
    "__firstlineno__",
    "__annotations__",
    "__dataclass_fields__",
    "_cached_spec",
}
LIBRARIES = (
    sysconfig.get_path("stdlib"),
    site.getusersitepackages(),
    *site.getsitepackages(),
)


def fingerprint(value: Any, *outer: Any) -> str:
    """Digest `value`, without following any link that it has to `outer` objects."""
    return digest(details(value, *outer))


def digest(found: set[bytes]) -> str:
    return hashlib.sha256(b"".join(sorted(found))).hexdigest()[:16]


def details(value: Any, *outer: Any) -> set[bytes]:
    """Digest each plain value within `value`, with the path that leads to it."""
    found, waiting = set(), deque([(b"", value)])
    # Holding each object keeps its id from being used again.
    met = {id(each): (b"%d" % place, each) for place, each in enumerate(outer)}
    while waiting:
        path, item = waiting.popleft()
        if type(item) is bytes:
            content = item
        elif type(item) in PLAIN:
            content = ascii(item).encode()
        elif id(item) in met:
            content = met[id(item)][0]
        elif type(item) in (set, frozenset):  # Their order differs between processes.
            content = "".join(
                sorted(fingerprint(e, *outer, item) for e in item)
            ).encode()
        else:
            if type(item) is not tuple:
                met[id(item)] = path, item
            content = b"%d parts" % len(parts := list(_parts(item)))
            waiting += (
                (_hashed(path, content, b"%d" % n), p) for n, p in enumerate(parts)
            )
        found.add(_hashed(path, content))
    return found


def _hashed(*parts: bytes) -> bytes:
    return hashlib.blake2b(b" ".join(parts), digest_size=16).digest()


def attributes(value: Any) -> dict[str, Any]:
    """Give an object's own attributes, but for caches."""
    state = object.__getstate__(value) if hasattr(value, "__slots__") else None
    slots = state[1] if isinstance(state, tuple) else {}
    return {
        name: each
        for name, each in sorted({**getattr(value, "__dict__", {}), **slots}.items())
        if name not in BOOKKEEPING
        and not isinstance(getattr(type(value), name, None), cached_property)
    }


def _parts(item: Any) -> Iterator[Any]:
    if isinstance(item, type):
        yield from _class(item)
    elif isinstance(item, FunctionType):
        yield from _function(item)
    elif isinstance(item, ModuleType):
        yield item.__name__ if _is_users(item.__name__) else _origin(item.__name__)
    elif isinstance(item, CodeType):
        yield from (item.co_code, item.co_names, item.co_consts)
    elif isinstance(item, property):
        yield from (item.fget, item.fset)
    elif isinstance(item, np.ndarray | np.generic):
        yield f"{item.dtype} {item.shape}"
        yield item.tolist() if item.dtype.hasobject else item.tobytes()
    elif type(item) in (list, tuple):
        yield from item
    elif type(item) is dict:
        yield from item.items()
    elif "__wrapped__" in dir(item):  # Compiled, cached or static functions.
        yield item.__wrapped__
    else:
        yield type(item)
        if not isinstance(item, STREAMS):
            yield from _state(item)


def _state(item: Any) -> Iterator[Any]:
    """Give what pickling would, but read attributes where that might leave some out."""
    is_open = isinstance(item, gymnasium.Env | gymnasium.Space | cached_property)
    module = type(item).__module__
    is_open = is_open or _is_users(module) or module.startswith("rulenet.")
    if is_open:
        yield attributes(item)
    # A lock, a file or a simulator has no state that can be read.
    with suppress(Exception):
        reduced = item.__reduce_ex__(4)
        if isinstance(reduced, str):
            yield reduced
            return
        yield from reduced[1 : 2 if is_open else 3]  # The arguments, and the state.
        yield from (list(each) for each in reduced[3:5] if each)  # A container's items.


def _class(kind: type) -> Iterator[Any]:
    own = {name: each for name, each in vars(kind).items() if _is_written(name, each)}
    # A class that `exec` made says that it is built in.
    is_loose = kind.__module__ == "builtins" and FunctionType in map(type, own.values())
    if is_loose or _is_users(kind.__module__):
        yield from (kind.__qualname__, kind.__bases__, own)
    else:
        yield from (kind.__qualname__, _origin(kind.__module__))


def _function(function: FunctionType) -> Iterator[Any]:
    yield _enclosed(function)  # Even a library's function may hold the user's.
    if _is_users(module := function.__globals__.get("__name__", "")):
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        yield from _outside(function)
    else:
        yield from (function.__qualname__, _origin(module))


def _is_written(name: str, value: Any) -> bool:
    """Tell what a class's author wrote from what Python adds."""
    is_special = name.startswith("__") and name.endswith("__")
    return name not in BOOKKEEPING and (not is_special or callable(value))


def _outside(function: FunctionType) -> Iterator[Any]:
    """Give the globals that a function names, and what it names in users' modules."""
    steps = list(_instructions(function.__code__))
    scopes = [function.__globals__]
    found = [s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")]
    values = [global_value(scopes[0], name) for name in dict.fromkeys(found)]
    values += [_imported(s.argval) for s in steps if s.opname == "IMPORT_NAME"]
    values += _enclosed(function)
    names = dict.fromkeys(s.argval for s in steps if s.opcode in dis.hasname)
    for value in values:  # The list grows as modules are opened.
        yield value
        is_module = isinstance(value, ModuleType) and _is_users(value.__name__)
        if is_module and not any(scope is vars(value) for scope in scopes):
            scopes.append(vars(value))
            values += [global_value(vars(value), name) for name in names]


def _enclosed(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # It is not yet filled.
            values.append(cell.cell_contents)
    return values


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)


def _imported(name: str) -> ModuleType | None:
    """Give a user's module that a function imports only when it runs."""
    with suppress(ImportError, ValueError):
        spec = find_spec(name.partition(".")[0])
        if spec and spec.has_location and not _is_installed(spec.origin or ""):
            return import_module(name)
    return None


def _is_users(module: str) -> bool:
    if module.partition(".")[0] in (*sys.stdlib_module_names, "rulenet"):
        return False
    return module == "__main__" or not _is_installed(_file(module))


def _file(module: str) -> str:
    return getattr(sys.modules.get(module), "__file__", None) or ""


@cache
def _is_installed(file: str) -> bool:
    return any(map(Path(file).is_relative_to, LIBRARIES))


@cache
def _origin(module: str) -> str:
    """Name a library's module. A study records rulenet's own source by itself."""
    package, file = module.partition(".")[0], _file(module)
    if package in (*sys.stdlib_module_names, "rulenet"):
        return module
    text = Path(file).read_text("utf-8", "replace") if file.endswith(".py") else ""
    return fingerprint(
        (module, str(getattr(sys.modules[package], "__version__", "")), text)
    )
