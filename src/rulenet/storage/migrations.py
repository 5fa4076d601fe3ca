"""Bringing the header of an older model file up to the current format."""

from typing import Any


def migrate(header: dict[str, Any], version: int) -> None:
    """Change a header in place, with those of the models within it."""
    if version < 2 and header.get("model") == "XCS":
        header["parameters"]["replay_size"] = 0  # It learned, and goes on, without.
    for inner in header.values():
        if isinstance(inner, dict) and "model" in inner:
            migrate(inner, version)
