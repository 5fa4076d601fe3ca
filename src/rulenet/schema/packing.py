"""Encoding one observation at a time, where `Schema.encode` would be most of a step."""

from bisect import bisect_left
from collections.abc import Callable
from functools import lru_cache
from struct import Struct
from typing import Any

import numpy as np

from rulenet.schema.quantities import MAX_WHOLE, Real, Whole


def packer(
    features: Any, is_numeric: bool, encode: Callable[[Any], Any]
) -> Callable[[list[float]], bytes]:
    """Make what turns an observation's numbers into the bytes of its encoded row."""

    @lru_cache(4096)
    def encoded(*values: float) -> bytes:
        return encode(np.array([values])).tobytes()

    if not any(isinstance(feature, Real) for feature in features):
        return lambda values: encoded(*values)  # Such observations tend to come again.

    wholes = [
        (i, f.low, f.high) for i, f in enumerate(features) if isinstance(f, Whole)
    ]
    write = Struct(f"{len(features)}d").pack if is_numeric else _coder(features)

    def pack(values: list[float]) -> bytes:
        is_usual = sum(map(abs, values)) <= MAX_WHOLE
        for position, low, high in wholes:
            is_usual &= low <= values[position] <= high and not values[position] % 1
        return write(*values) if is_usual else encoded(*values)

    return pack


def _coder(features: Any) -> Callable[..., bytes]:
    def level(feature: Any, value: float) -> int:
        if isinstance(feature, Whole):
            return int(value) - feature.low
        return bisect_left(feature.thresholds, value)

    return lambda *values: b"".join(
        feature.codes[level(feature, value)].tobytes()
        for feature, value in zip(features, values, strict=True)
    )
