"""Migrations of the papers' learners."""

from typing import Any

import numpy as np

# Formats 1 and 2 spell out these defaults, which would now choose the GA. They are
# copied, and not imported, since they must not change when today's defaults do.
XCS_DEFAULTS = {
    "exploration": "epsilon_greedy",
    "update": "prediction_first",
    "accuracy": "power",
    "accuracy_falloff": 0.1,
    "cover_share": 0.0,
    "initial_estimate": 0.01,
    "initial_fitness": 0.01,
    "ga": "niche",
    "selection": "tournament",
    "tournament_share": 0.4,
    "crossover": "two_point",
    "mutation": "niche",
    "deletion": "roulette",
    "deletion_threshold": 20.0,
    "deletion_share": 0.1,
    "ga_subsumption": True,
    "action_set_subsumption": False,
    "subsumption_threshold": 20.0,
}


def migrate(header: dict[str, Any], arrays: dict[str, Any], version: int) -> None:
    if version < 2 and header.get("model") == "XCS":
        header["parameters"]["replay_size"] = 0  # It learned, and goes on, without.
    if version < 3 and header.get("model") in ("XCS", "CXCS"):
        header["parameters"] = {
            name: value
            for name, value in header["parameters"].items()
            if (name, value) not in XCS_DEFAULTS.items()
        }
    if version < 3 and "population_size" in header:  # It is a learner that has learned.
        # The history has gained an episode's steps and %[O], which are not known.
        arrays["history"] = np.insert(arrays["history"], [3, 5], [0.0, -1.0], axis=1)
        if header["model"] == "XCS" and "intercept" in arrays:
            header["parameters"]["prediction"] = "linear"  # No longer the default.
        if header["model"] == "CLCS":
            arrays["streak"] = np.zeros(1, np.int64)
        if "replayed" in arrays:
            _unpack_replay(arrays, header["parameters"].get("replay_size") or 2**14)
        arrays["review_due"] = np.zeros(1, np.int64)


def _unpack_replay(arrays: dict[str, Any], size: int) -> None:
    """Turn each action's bitsets, [input or success, 64 trials], into rows of steps."""
    columns, counts = arrays.pop("replay"), arrays.pop("replayed").clip(0, size)
    bits = np.unpackbits(columns.astype("<u8").view(np.uint8), 2, bitorder="little")
    trials = [own[:, :count].T for own, count in zip(bits, counts, strict=True)]
    rows = np.vstack(trials)
    actions = np.repeat(np.arange(len(trials)), list(map(len, trials)))
    room = min(2**18, 2**26 // rows.shape[1]) // len(trials) * len(trials)
    order = np.random.default_rng(0).permutation(len(rows))[:room]  # Theirs is lost.
    arrays |= {
        "replay_inputs": rows[order, :-1],
        "replay_actions": actions[order].astype(np.int16),
        "replay_rewards": 1000.0 * rows[order, -1],
        "replay_leads_on": np.zeros(len(order), bool),
        "replay_values": np.zeros(len(order)),
        "replay_ruled_out": np.zeros((len(order), -(-len(trials) // 8)), np.uint8),
        "replay_written": np.array([len(order)]),
        "forest": np.zeros((1, 4)),
        "watch": np.zeros(14),
    }
