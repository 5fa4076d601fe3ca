"""A study's folder. Only the process that holds its lock writes there."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from rulenet.experiments.studies.dispatch import Run
from rulenet.experiments.studies.identity import Manifest, differences
from rulenet.experiments.studies.runs import Record
from rulenet.storage.atomic import DRAFTS, replace
from rulenet.storage.file import PathLike
from rulenet.storage.outputs import check_writable

MANIFEST, RUNS, LOCK = "study.json", "runs", ".lock"


class Folder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)

    def write(self, name: str, data: str | bytes) -> None:
        replace(self.path / name, data.encode() if isinstance(data, str) else data)

    def save(self, run: Run, record: Record) -> None:
        saved = run._asdict() | record._asdict()
        self.write(_file(run), json.dumps(saved, default=np.ndarray.tolist))

    def load(self, run: Run) -> Record | None:
        """Give a finished run's record, or None if it is missing or damaged."""
        with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
            saved = json.loads((self.path / _file(run)).read_bytes())
            if (saved["arm"], saved["seed"]) == run:
                curve = {name: np.array(v) for name, v in saved["curve"].items()}
                return Record(saved["figures"], curve)
        return None

    @contextmanager
    def claimed(self, manifest: Manifest, outputs: Iterable[str]) -> Iterator[None]:
        """Hold the folder for a study, or refuse it now and leave it as it is."""
        self._check_free(manifest)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            cause = f"cannot make the folder {self.path}: {error.strerror}"
            raise type(error)(cause) from None
        for name in MANIFEST, *outputs:
            _check_replaceable(self.path / name)
        try:
            # The system drops this lock with the process, so a crash leaves none.
            lock = FileLock(self.path / LOCK).acquire(blocking=False)
        except Timeout:
            raise OSError(f"another study is running in {self.path}") from None
        with lock:
            self._check_free(manifest)  # Another may have come and gone meanwhile.
            self.write(MANIFEST, json.dumps(manifest, indent=2) + "\n")
            (self.path / RUNS).mkdir(exist_ok=True)
            check_writable(self.path / _file(Run(0, 0)))
            for draft in *self.path.glob(DRAFTS), *(self.path / RUNS).glob(DRAFTS):
                draft.unlink()
            yield

    def _check_free(self, manifest: Manifest) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise NotADirectoryError(f"cannot write to {self.path}: it is not a folder")
        names = sorted(path.name for path in self.path.glob("[!.]*"))
        if names and MANIFEST not in names:
            held = f"files that are no study's, such as {names[0]}"
        elif names and (cause := self._difference(manifest)):
            held = f"a different study: {cause}"
        else:
            return
        raise FileExistsError(f"{self.path} holds {held}; choose another folder")

    def _difference(self, manifest: Manifest) -> str | None:
        files = {path.name.split("-")[0] for path in (self.path / RUNS).glob("*.json")}
        begun = {int(name) for name in files if name.isdecimal()}
        try:
            held = json.loads((self.path / MANIFEST).read_bytes())
            return next(differences(held, manifest, begun), None)
        except AttributeError, LookupError, TypeError, ValueError:
            return f"its {MANIFEST} is damaged, or not rulenet's"


def _file(run: Run) -> str:
    return f"{RUNS}/{run.arm}-{run.seed}.json"


def _check_replaceable(path: Path) -> None:
    check_writable(path)
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")
