"""Writing results, so that none replaces a file of another kind."""

import os
import re
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from rulenet.storage.atomic import replace

MARK = "Made by rulenet"  # Goes into a comment or the metadata of what we write.
EDGE_BYTES = 4096


class Output(NamedTuple):
    """A kind of file, known by a pattern in its first or last bytes."""

    noun: str
    pattern: str

    def check(self, path: str | os.PathLike[str]) -> None:
        """Refuse a path that cannot be written, or that holds something else."""
        self._check_kind(path, check_writable(path))

    def write(self, path: str | os.PathLike[str], data: bytes) -> None:
        """Replace the file in one step, so that a failed write leaves the old one."""
        self._check_kind(path, _target_of(path))
        replace(path, data)

    def _check_kind(self, path: str | os.PathLike[str], target: Path) -> None:
        edges = target.exists() and _edges(target)
        if edges and not re.search(self.pattern.encode(), edges, re.DOTALL):
            raise ValueError(
                f"cannot write {path}: that would overwrite a file that is not "
                f"{self.noun}; choose another name, or delete it first"
            )


MODEL = Output("a model", r'\A.{8}\{"__metadata__":\{"(rulenet|header|sha256)":')
REPORT = Output("a report", r"\A\s*<!DOCTYPE html>.*<title>Rules for ")
# A PDF is signed above its index, which may be long, but always begins alike.
PLOT = Output(
    "a plot",
    rf"\A((\x89PNG|<\?xml|\xff\xd8).*(Matplotlib|{MARK})|%PDF-1.4\n%\xac\xdc \xab\xba)",
)
PYTHON = Output("an export to Python", rf'\A(#|""") ?{MARK}')
SQL = Output("an export to SQL", rf"\A-- {MARK}")
WORKBOOK = Output("an export to a workbook", rf"\APK.*{MARK}\Z")  # The zip's comment.


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Refuse a path that could not be written, before any work is spent on it.

    Give the file that a write would replace.
    """
    target = _target_of(path)
    try:  # Permissions do not tell all, least of all to root.
        TemporaryFile(dir=target.parent).close()
    except OSError as error:
        raise OSError(f"cannot write {path}: its folder takes no file") from error
    return target


def _target_of(path: str | os.PathLike[str]) -> Path:
    """Give the file that a write to a path would replace, if one may stand there."""
    folder = (target := Path(path).resolve()).parent
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {path}: it is a folder")
    if not folder.is_dir():
        raise FileNotFoundError(f"cannot write {path}: its folder does not exist")
    if not target.is_file() and target.exists():
        raise OSError(f"cannot write {path}: it is not a regular file")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"cannot write {path}: its folder is read-only")
    return target


def _edges(path: Path) -> bytes:
    with path.open("rb") as file:
        start = file.read(EDGE_BYTES)
        file.seek(max(len(start), file.seek(0, os.SEEK_END) - EDGE_BYTES))
        return start + file.read(EDGE_BYTES)
