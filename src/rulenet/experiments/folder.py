"""The folder that an experiment writes to."""

import os
from collections.abc import Iterable
from pathlib import Path

from rulenet.storage.file import PathLike, check_writable


def prepare_folder(out: PathLike, names: Iterable[str]) -> Path:
    """Make the folder, and refuse it now if these files could not be written there."""
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"cannot write to {out}: it is not a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise type(error)(f"cannot make the folder {out}: {error.strerror}") from None
    for path in (folder / name for name in names):
        check_writable(path)
        if path.exists() and not os.access(path, os.W_OK):
            raise PermissionError(f"cannot write {path}: it is read-only")
    return folder
