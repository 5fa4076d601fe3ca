"""The JIT decorators, the random stream and the vector lanes."""

from collections.abc import Callable

# Each is called before a kernel compiles. Here, a listener need not import Numba.
compile_listeners: list[Callable[[], None]] = []
