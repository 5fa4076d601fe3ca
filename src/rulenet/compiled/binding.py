"""Calling a kernel many times without working out its arguments' types each time."""

from collections.abc import Callable
from typing import Any

from numba import typeof
from numba.extending import is_jitted


def bound(kernel: Any, *arguments: Any) -> Callable[..., Any]:
    """Give the kernel as compiled for such arguments. It no longer checks types."""
    if not is_jitted(kernel):
        return kernel
    return kernel.compile(tuple(map(typeof, arguments)))
