"""Running a user's script, for the classes and tasks that it defines."""

import sys
from importlib import import_module
from pathlib import Path


def import_script(path: Path) -> None:
    """Import it as a module of its own name, so that a study's workers can too."""
    if path.suffix != ".py" or not path.is_file():
        raise ValueError(f"--import takes a Python file, and {path} is none")
    sys.path.insert(0, str(path.resolve().parent))
    try:
        module = import_module(path.stem)
    except Exception as error:
        raise ValueError(f"{path} failed: {type(error).__name__}: {error}") from error
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise ValueError(f"{path} has the name of another module: rename it")
