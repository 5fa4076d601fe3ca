"""The JIT decorators, the random stream and the vector lanes."""

import platform
from collections.abc import Callable
from pathlib import Path

# Each is called before a kernel compiles. Here, a listener need not import Numba.
compile_listeners: list[Callable[[], object]] = []

# Kernels that an image or a wheel carries are kept here, and suit most CPUs of a kind.
SHIPPED = Path(__file__).with_name("kernels")
COMMON_CPU, COMMON_FEATURES = "generic", ""
if platform.machine().lower() in ("x86_64", "amd64"):
    COMMON_CPU = "x86-64-v3"
    COMMON_FEATURES = "+avx,+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+popcnt"
