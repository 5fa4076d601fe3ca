"""Replacing a file in one step, so that a failed or killed write leaves the old one."""

import os
from pathlib import Path
from shutil import copymode
from uuid import uuid4

DRAFTS = f".{'[0-9a-f]' * 32}.part"  # A pattern for what a killed write leaves behind.


def replace(path: str | os.PathLike[str], data: bytes) -> None:
    target = Path(path).resolve()
    draft = target.with_name(f".{uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename = os.fspath(path)  # A full disk names no file, or the draft.
        raise
    finally:
        draft.unlink(missing_ok=True)
