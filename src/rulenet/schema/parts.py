"""Nested observations, such as tuples and dicts of arrays, as flat rows of numbers."""

import math
from typing import Any, Literal, NamedTuple
lazy import reprlib

import numpy as np
from numpy.typing import NDArray

DatePart = Literal["time", "month", "day", "weekday", "hour"]


class Part(NamedTuple):
    """One array of an observation, or one number."""

    path: tuple[int | str, ...]  # The keys that lead to it.
    shape: tuple[int, ...]

    def __str__(self) -> str:
        kind = f"an array of shape {self.shape}" if self.shape else "a number"
        keys = "".join(f"[{key!r}]" for key in self.path)
        return f"{kind} at {keys}" if keys else kind


def flatten(parts: tuple[Part, ...], observation: Any) -> list[float]:
    """List the numbers of one observation."""
    values: list[float] = []
    for part in parts:
        try:
            value = observation
            for key in part.path:
                value = value[key]
            if type(value) is int and not part.shape:  # Spares making an array.
                values.append(value)
                continue
            array = np.asarray(value)
        except LookupError, TypeError, ValueError:
            raise _misfit(parts, observation) from None
        if array.shape != part.shape or array.dtype.kind not in "biuf":
            raise _misfit(parts, observation)
        values += array.ravel().tolist()
    return values


def as_rows(parts: tuple[Part, ...], given: Any) -> tuple[NDArray[np.float64], bool]:
    """Flatten one observation or many, and say whether it was many.

    Many are a list or array of observations, or a 2-D array of their numbers.
    """
    length = sum(math.prod(part.shape) for part in parts)
    try:
        if not (_is_table(given, length) and len(parts) > 1):
            return np.array([flatten(parts, given)], np.float64), False
    except ValueError:
        if not (isinstance(given, list) or np.ndim(given) > len(parts[0].shape)):
            raise
    if _is_table(given, length):
        return given.astype(np.float64), True
    try:
        rows = [flatten(parts, observation) for observation in given]
    except ValueError:
        raise _misfit(parts, given) from None
    return np.array(rows, np.float64).reshape(-1, length), True


def _is_table(given: Any, length: int) -> bool:
    is_array = isinstance(given, np.ndarray) and given.dtype.kind in "biuf"
    return is_array and given.shape[1:] == (length,)


def _misfit(parts: tuple[Part, ...], observation: Any) -> ValueError:
    return ValueError(
        f"an observation must hold {', '.join(map(str, parts))}, "
        f"not {reprlib.repr(observation)}"
    )
