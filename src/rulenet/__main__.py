"""The `rulenet` program, which `python -m rulenet` runs too."""

import gc
import signal


def run() -> int:
    # Before and after the command there is nothing to save, so Ctrl-C just ends us.
    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Imports make objects that live to the end; sweeping them slows a short run.
    gc.set_threshold(200_000)
    from rulenet.cli import main

    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
