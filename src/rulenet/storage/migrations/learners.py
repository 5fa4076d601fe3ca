"""Migrations of the papers' learners."""

from typing import Any


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    if version < 2 and header.get("model") == "XCS":
        header["parameters"]["replay_size"] = 0  # It learned, and goes on, without.
