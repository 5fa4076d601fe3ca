"""The `rulenet` program, which `python -m rulenet` runs too."""

import gc

from rulenet.cli import main


def run() -> int:
    # Imports make objects that live to the end; sweeping them slows a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    return status


if __name__ == "__main__":
    raise SystemExit(run())
