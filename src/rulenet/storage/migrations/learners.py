"""Migrations of the papers' learners."""

from typing import Any

import numpy as np


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    if version < 2 and header.get("model") == "XCS":
        header["parameters"]["replay_size"] = 0  # It learned, and goes on, without.
    if version < 3 and "population_size" in header:  # It is a learner that has learned.
        # The history has gained an episode's steps and %[O], which are not known.
        arrays["history"] = np.insert(arrays["history"], [3, 5], [0.0, -1.0], axis=1)
        arrays["review_due"] = np.zeros(1, np.int64)
