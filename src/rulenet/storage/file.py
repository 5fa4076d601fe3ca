"""A model file is safetensors: arrays, and JSON in the header. It holds no code."""

import hashlib
import json
import os
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from rulenet.storage.migrations import migrate
from rulenet.storage.outputs import MODEL

VERSION = 3
PathLike = str | os.PathLike[str]
Arrays = dict[str, NDArray[Any]]
_name_of = cache(str)  # NumPy takes longer to name a type than to hash a small array.


class Contents(NamedTuple):
    header: dict[str, Any]
    arrays: Arrays


def write(path: PathLike, contents: Contents) -> None:
    """Replace the file in one step, so that a failed save leaves the old one."""
    header = json.dumps(contents.header)
    metadata = {
        "rulenet": str(VERSION),
        "header": header,
        "sha256": _digest(header, contents.arrays),
    }
    MODEL.write(path, save(contents.arrays, metadata))


def read(path: PathLike) -> Contents:
    """Read a file that `write` made, and refuse any other."""
    if Path(path).is_dir():
        raise IsADirectoryError(f"{path} is a folder, not a model file")
    if not Path(path).is_file():
        raise FileNotFoundError(f"no such model file: {path}")
    if not Path(path).stat().st_size:
        raise ValueError(f"{path} is empty, not a rulenet model")
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["rulenet"])
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except SafetensorError, KeyError, TypeError, ValueError:
        raise ValueError(f"{path} is not a rulenet model, or is cut short") from None
    if version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, and this rulenet reads up to "
            f"{VERSION}: upgrade rulenet"
        )
    header = metadata.get("header", "")
    if metadata.get("sha256") != _digest(header, arrays):
        raise ValueError(f"{path} is damaged: its checksum does not match")
    try:
        migrate(fields := json.loads(header), arrays, version)
    except AttributeError, LookupError, RecursionError, TypeError, ValueError:
        raise ValueError(f"{path} is damaged: its header cannot be read") from None
    return Contents(fields, arrays)


def _digest(header: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {_name_of(array.dtype)} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array))
    return digest.hexdigest()
