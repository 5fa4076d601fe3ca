"""The one runner: learners on tasks, over seeds, on any number of workers."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Annotated, NamedTuple, TypeVar

from joblib import Parallel, cpu_count, delayed

from rulenet.checks import Count, Within, checked
from rulenet.learners.base import Learner
from rulenet.tasks.base import Task

Seeds = Annotated[int, Within(1, 100_000)]
Workers = Annotated[int, Within(1, 1024)]
Progress = Callable[[int, int], object]
Name = TypeVar("Name")
Result = TypeVar("Result")


class Job(NamedTuple):
    learner: Learner  # Only its parameters are used, and not its `random_state`.
    task: Task
    trials: int


def run_seeds(
    jobs: Mapping[Name, Job],
    measure: Callable[[Learner, Task], Result],
    *,
    seeds: int = 10,
    workers: int | None = None,
    progress: Progress | None = None,
) -> dict[Name, list[Result]]:
    """Run each job with seeds 0, 1, ..., and list `measure(model, task)` by seed.

    `workers` defaults to the number of cores, and never changes a result.
    `progress(done, total)` is called at the start and after each run. Each job is
    first run and measured for one trial, so `measure` must accept such a model.
    """
    seeds = checked("seeds", seeds, Seeds)
    workers = checked("workers", workers, Workers | None) or cpu_count()
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be callable, not {progress!r}")
    report, listed = progress or (lambda done, total: None), list(jobs.values())
    trials = [checked("trials", job.trials, Count) for job in listed]
    # Longest first, so that no worker is left with a long run at the end.
    order = sorted(range(len(listed)), key=lambda job: -trials[job])
    runs = [(job, seed) for job in order for seed in range(seeds)]
    report(0, len(runs))
    for job in listed:  # Compile here once, and meet a mistake before the long runs.
        _run(job._replace(trials=1), 0, measure)

    def labelled(job: Job, run: tuple[int, int]) -> tuple[tuple[int, int], Result]:
        return run, _run(job, run[1], measure)

    parallel = Parallel(
        max(1, min(workers, len(runs))),
        return_as="generator_unordered",
        batch_size=1,
        max_nbytes=None,  # Shared arrays are read-only, and would compile afresh.
    )
    results = {}
    for run, result in parallel(delayed(labelled)(listed[r[0]], r) for r in runs):
        results[run] = result
        report(len(results), len(runs))
    return {
        name: [results[job, seed] for seed in range(seeds)]
        for job, name in enumerate(jobs)
    }


def _run(job: Job, seed: int, measure: Callable[[Learner, Task], Result]) -> Result:
    model = type(job.learner)(**job.learner.get_params() | {"random_state": seed})
    task = deepcopy(job.task)  # As a worker would get it: no run sees another's traces.
    return measure(model.learn(task, job.trials), task)
