"""Telling a caller how far a fit has come."""

from collections.abc import Callable

Progress = Callable[[int, int], object]  # Is told the work done, and the total.


def shares(progress: Progress, stages: int) -> list[Progress]:
    """Give each stage an equal part of the whole's progress."""

    def share(stage: int) -> Progress:
        return lambda done, total: progress(stage * total + done, stages * total)

    return [share(stage) for stage in range(stages)]
