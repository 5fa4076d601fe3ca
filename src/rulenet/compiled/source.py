"""Digests of source code, which tell whether earlier results still hold."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache
from inspect import getmodule
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parents[1]
# Compiled code can only use what its module imports at the top.
_IMPORT = re.compile(r"^from rulenet([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def is_ours(definition: Any) -> bool:
    """Say whether a class or a function is part of rulenet."""
    file = getattr(getmodule(definition), "__file__", None)
    return file is not None and Path(file).is_relative_to(_PACKAGE)


@cache
def source_digest() -> str:
    """Tell this rulenet from any whose source differs."""
    return _digest(_PACKAGE.rglob("*.py"))


def digest_of(definitions: Iterable[Any]) -> str:
    """Digest the modules that hold our `definitions`, and all that those import."""
    waiting = [_file(d.__module__.removeprefix("rulenet")) for d in definitions]
    files: set[Path] = set()
    while waiting:
        if (file := waiting.pop()) not in files:
            files.add(file)
            waiting += _imports(file)
    return _digest(files)


def _file(module: str) -> Path:
    path = _PACKAGE.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@cache
def _text(file: Path) -> str:
    """Read as text, so that a checkout with Windows' line ends has the same digest."""
    return file.read_text("utf-8")


@cache
def _imports(file: Path) -> list[Path]:
    files = []
    for module, names in _IMPORT.findall(_text(file)):
        files.append(source := _file(module))
        if source.stem == "__init__":  # What a package gives may be its modules.
            inner = (_file(f"{module}.{name}") for name in re.findall(r"\w+", names))
            files += filter(Path.exists, inner)
    return files


def _digest(files: Iterable[Path]) -> str:
    texts = "\0".join(sorted(map(_text, files)))
    return hashlib.sha256(texts.encode()).hexdigest()[:16]
