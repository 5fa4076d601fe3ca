"""Saving the model that a command makes, even if it is interrupted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from threading import Event
from typing import Any

from rulenet.cli.output import note
lazy from rulenet.learner.base import Learner
lazy from rulenet.ruleset.text import has_bias


@contextmanager
def saving(
    model: Any, path: Path | None, start: Path | None = None
) -> Iterator[Callable[[], None]]:
    """Save the model at the end, or when an interruption comes first.

    An interrupted run replaces no file but `start`, the model that it went on from.
    Give a function to call once it is fitted: from then on it is saved, however small.
    """
    fitted = Event()
    try:
        yield fitted.set
        if path:
            model.save(path)
    except KeyboardInterrupt:
        size = _size(model) or ("with no rule" if fitted.is_set() else "")
        if path and size:
            place = _spare_name(path, start)
            model.save(place)
            kept = "" if place == path else f", and left {path} as it was"
            note(f"interrupted: saved {place} {size}{kept}")
        else:
            note("interrupted: nothing saved")
        raise


def _size(model: Any) -> str:
    """Say how much a model has learned, if anything."""
    if not model.has_learned:
        return ""
    if actor := model.for_tasks():
        if not isinstance(actor, Learner):
            return f"after {actor.steps_:,} steps"
        return f"after {actor.trials_:,} trials" if actor.trials_ else ""
    count = len((rules := model.rule_set()).rules) - has_bias(rules)
    return f"with {count} rule(s)" if count else ""


def _spare_name(path: Path, start: Path | None) -> Path:
    """Give `path` if nothing would be lost there, and else a new name beside it."""
    target = path.resolve()  # That is what a write replaces.
    is_free = not target.exists() or not target.stat().st_size
    if is_free or (start and start.resolve() == target):
        return path
    endings = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (path.with_stem(f"{path.stem}.interrupted{ending}") for ending in endings)
    return next(name for name in names if not name.resolve().exists())
