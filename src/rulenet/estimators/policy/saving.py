"""A search in a model file. All is checked before compiled code reads it."""

from dataclasses import fields
from typing import Annotated, Any

import numpy as np

from rulenet.checks import Count, Seed, Within, checked
from rulenet.estimators.policy.contests import GLIMPSES
from rulenet.estimators.policy.interface import Interface
from rulenet.estimators.policy.lists import DecisionList
from rulenet.estimators.policy.rounds import Standing
from rulenet.estimators.policy.search import Checkpoint, Entry, PolicySearch
from rulenet.storage.file import Arrays, Contents

Length = Annotated[float, Within(1, np.inf)]


def search_contents(search: PolicySearch) -> Contents:
    (checkpoint, log), standing = search.state, search.standing
    header = {
        "interface": search.interface.to_json(),
        "seed": search.seed,
        "counts": {name: getattr(checkpoint, name) for name in _counts()},
        "challengers": len(checkpoint.challengers),
        "has_risen": standing.has_risen,
        "flawless": standing.flawless,
    }
    figures = standing.baseline, standing.score, standing.length, standing.too_long
    glimpses = np.array([entry.glimpses for entry in log], np.float32)
    arrays = {
        "figures": np.array(figures),
        "states": standing.states,
        "first_spread": standing.first_spread,
        "history": np.array(checkpoint.history, np.float64).reshape(-1, 4),
        "log": np.array([(e.key, e.steps, *e.figures) for e in log]).reshape(-1, 6),
        "glimpses": glimpses.reshape(len(log), GLIMPSES, search.interface.width),
        "replay": search.replay.steps[: search.steps],
        "starts": search.replay.starts,
    }
    lists = standing.champion, standing.draft, *checkpoint.challengers
    for number, policy in enumerate(lists):
        arrays |= {f"{name}_{number}": a for name, a in policy._asdict().items()}
    return Contents(header, {name: array.copy() for name, array in arrays.items()})


def restore_search(contents: Contents) -> PolicySearch:
    header, arrays = contents
    interface = Interface.from_json(header["interface"])
    search = PolicySearch(interface, checked("seed", header["seed"], Seed))
    width = interface.width
    champion, draft, *challengers = (
        _policy(arrays, number, interface)
        for number in range(2 + checked("challengers", header["challengers"], Count))
    )
    baseline, score, length, too_long = arrays["figures"].tolist()
    standing = Standing(
        champion,
        draft,
        _finite(arrays, "states", (max(1, len(arrays["states"])), width)),
        _finite(arrays, "first_spread", (width,)),
        baseline,
        score,
        checked("length", length, Length),
        checked("too_long", too_long, Length),
        bool(header["has_risen"]),
        checked("flawless", header["flawless"], Count),
    )
    if (standing.first_spread <= 0).any():
        raise ValueError("its first_spread must be above 0")
    checkpoint = Checkpoint(
        standing,
        challengers=tuple(challengers),
        history=tuple(map(tuple, _finite(arrays, "history", (None, 4)).tolist())),
        **{name: checked(name, header["counts"][name], Count) for name in _counts()},
    )
    rows = _finite(arrays, "log", (None, 6)).tolist()
    glimpses = _finite(arrays, "glimpses", (len(rows), GLIMPSES, width), np.float32)
    log = [
        Entry(int(key), checked("steps", steps, Count), tuple(figures), seen)
        for (key, steps, *figures), seen in zip(rows, glimpses, strict=True)
    ]
    search.state = checkpoint, log
    for name, kept in (
        ("replay", search.replay.steps[: search.steps]),
        ("starts", search.replay.starts),
    ):
        kept[:] = _finite(arrays, name, kept.shape, kept.dtype)
    return search


def _counts() -> list[str]:
    return [field.name for field in fields(Checkpoint) if field.type is int]


def _policy(arrays: Arrays, number: int, interface: Interface) -> DecisionList:
    shape = None, interface.outputs, 1 + interface.width
    weights = _finite(arrays, f"weights_{number}", shape)
    bounds = np.array([arrays[f"low_{number}"], arrays[f"high_{number}"]], np.float64)
    policy = DecisionList(bounds[0], bounds[1], weights)
    if not (
        len(weights)
        and bounds.shape == (2, len(weights), interface.width)
        and (policy.low < np.inf).all()
        and (policy.high > -np.inf).all()
        and np.isinf(bounds[:, -1]).all()
    ):
        raise ValueError("its tests do not fit its rules")
    return policy


def _finite(
    arrays: Arrays, name: str, shape: tuple[int | None, ...], dtype: Any = np.float64
) -> Any:
    """Give an array that has this shape, in which None stands for any length."""
    array = arrays[name]
    wanted = tuple(len(array) if length is None else length for length in shape)
    if array.shape != wanted or array.dtype != dtype or not np.isfinite(array).all():
        raise ValueError(f"its {name} must be finite numbers in the shape {wanted}")
    return array.copy()
