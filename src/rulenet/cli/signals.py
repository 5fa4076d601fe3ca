"""Ctrl-C, and the signals with which a cluster or a closed terminal ends a job."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from stat import S_ISCHR
from threading import Timer, current_thread, main_thread

STOPS = [
    each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")
]


@contextmanager
def interruptible() -> Iterator[list[int]]:
    """Turn each signal to stop into a KeyboardInterrupt, and list those that came."""
    received: list[int] = []

    def interrupt(number: int, _: object) -> None:
        # A scheduler or a shell may signal twice, which must not cut a save short.
        if received and number != signal.SIGINT:
            return
        received.append(number)
        if signal.Signals(number).name == "SIGHUP":
            _leave_terminal()
        raise KeyboardInterrupt

    def try_again(lost: sys.UnraisableHookArgs) -> None:
        """Repeat a signal that came in a destructor or callback, which cannot raise."""
        if received and lost.exc_type is KeyboardInterrupt:
            Timer(0.05, signal.raise_signal, [received.pop()]).start()
        else:
            hook(lost)

    # What the parent chose to ignore, as `nohup` does, stays ignored.
    heeded = [each for each in STOPS if signal.getsignal(each) != signal.SIG_IGN]
    if current_thread() is not main_thread():  # Only that one gets signals.
        heeded = []
    handlers = {each: signal.signal(each, interrupt) for each in heeded}
    hook, sys.unraisablehook = sys.unraisablehook, try_again
    try:
        yield received
    finally:
        sys.unraisablehook = hook
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _leave_terminal() -> None:
    """Discard output to a terminal that has closed, since writing to it would fail."""
    for stream in sys.__stdout__, sys.__stderr__:
        if stream and S_ISCHR(os.fstat(stream.fileno()).st_mode):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
