"""Bringing an older model file up to the current format."""

from typing import Any

from rulenet.storage.migrations import learners, nets, series

# Each changes the header of one model, and its arrays, in place.
STEPS = learners.migrate, nets.migrate, series.migrate


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    """Migrate a model, and the models within it."""
    for step in STEPS:
        step(header, arrays, version)
    for inner in header.values():
        if isinstance(inner, dict) and "model" in inner:
            migrate(inner, arrays, version)
