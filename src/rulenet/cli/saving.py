"""Saving the model that a command makes, even if it is interrupted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import Any

from rulenet.cli.output import (
    note,
)
from rulenet.cli.using import learner_of


@contextmanager
def saving(model: Any, path: Path | None) -> Iterator[Callable[[], None]]:
    """Save the model at the end, or when Ctrl-C comes first.

    Give a function to call once it is fitted: from then on it is saved, however small.
    """
    fitted = Event()
    try:
        yield fitted.set
    except KeyboardInterrupt:
        trials = getattr(learner_of(model), "trials_", 0)
        rules = len(model.rules()) - 1 if hasattr(model, "rule_set_") else 0
        # Until then, an empty model is not worth an older file.
        if path and (trials or rules or fitted.is_set()):
            model.save(path)
            size = f"after {trials:,} trials" if trials else f"with {rules} rule(s)"
            note(f"interrupted: saved {path} {size}")
        else:
            note("interrupted: nothing saved")
        raise
    if path:
        model.save(path)
