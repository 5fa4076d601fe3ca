"""Studies: tasks × learners × settings × seeds, kept in a folder as they go."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from itertools import product, starmap
from typing import Annotated, Any

from joblib import cpu_count

from rulenet.checks import Within, checked
from rulenet.experiments.studies.cluster import Cluster
from rulenet.experiments.studies.design import Seeds, Study, design
from rulenet.experiments.studies.dispatch import Run, dispatch
from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.identity import manifest
from rulenet.experiments.studies.pools import Processes, ThisProcess, WorkerPool
from rulenet.experiments.studies.runs import Order
from rulenet.storage.file import PathLike
lazy from rulenet.experiments.studies.report import write_report
lazy from rulenet.experiments.studies.results import Results

Workers = Annotated[int, Within(1, 1024)]
Progress = Callable[[int, int], object]
FILES = (
    *("results.csv", "summary.csv", "comparisons.csv", "failures.csv"),
    *("summary.md", "curves.parquet", "curves.png"),
)


def compare(
    tasks: Any,
    learners: Any,
    *,
    out: PathLike,
    seeds: int = 10,
    trials: int | Mapping[str, int] | None = None,
    steps: int | Mapping[str, int] | None = None,
    grid: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Run every learner, with every choice of settings, on every task.

    The same call again makes only the runs that the folder lacks. A run that fails
    is listed in the results' `failures`, with a warning, and the rest go on.

    Args:
        tasks: Names such as "mux11", tasks or Gymnasium environments. A dict gives
            them names of your own.
        learners: Names such as "xcs" or "rulenet", or models
            that have not learned. Or a dict.
        out: A folder that is new, empty, or holds this same study.
        seeds: Each combination runs with `random_state` 0, 1, ... up to this count.
        trials: One number, or a dict by the task's name. By default what suits the
            task and the slowest of the learners.
        steps: The same for "rulenet", which counts the steps of an environment.
        grid: The values to try for each parameter, by the learners that have it.
            A name like "xcs.ga" is for that learner alone.
        workers: The number of processes; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers then make the runs.
        progress: Called with the runs done and their total, at first and after each.
    """
    study = design(tasks, learners, grid, seeds, trials, steps)
    with ExitStack() as stack:
        for task in study.opened:
            stack.callback(task.env.close)
        results, _ = stack.enter_context(
            conduct(study, out, (), workers, scheduler, progress)
        )
        if not results.failures.empty:
            warnings.warn(_failure_notice(results), stacklevel=2)
        return results


@contextmanager
def conduct(
    study: Study,
    out: PathLike,
    files: Iterable[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[Results, Folder]]:
    """Finish a study and write its report, then hold its folder for more `files`."""
    checked("seeds", study.seeds, Seeds)
    workers = checked("workers", workers, Workers | None)
    if checked("scheduler", scheduler, str | None) is not None and workers:
        raise ValueError("a scheduler brings its own workers: give only one of the two")
    if not (progress is None or callable(progress)):
        raise TypeError(f"progress must be callable, not {progress!r}")
    report = progress or (lambda done, total: None)
    runs = list(starmap(Run, product(range(len(study.arms)), range(study.seeds))))
    folder = Folder(out)
    with folder.claimed(manifest(study), (*FILES, *files)):
        records = {run: record for run in runs if (record := folder.load(run))}
        errors, heard = {}, set[str]()
        report(len(records), len(runs))
        if missing := [run for run in runs if run not in records]:
            orders = [Order.of(arm, study.measure) for arm in study.arms]
            with closing(_pool(workers, scheduler, len(missing))) as pool:
                for run, outcome in dispatch(pool, orders, missing, _import_report):
                    if outcome.record:
                        folder.save(run, outcome.record)
                        records[run] = outcome.record
                    else:
                        errors[run] = outcome.error
                    for message in outcome.warnings - heard:
                        warnings.warn(message, stacklevel=1)
                    heard |= outcome.warnings
                    report(len(records) + len(errors), len(runs))
        write_report(results := Results(study, records, errors), folder)
        yield results, folder


def _import_report() -> object:
    """Naming a lazy import loads it. These take over a second."""
    return write_report, Results


def check_whole(results: Results) -> None:
    if not results.failures.empty:
        raise ValueError(_failure_notice(results))


def _failure_notice(results: Results) -> str:
    failures, total = results.failures, len(results.study.arms) * results.study.seeds
    first = failures.iloc[0]
    return (
        f"{len(failures):,} of {total:,} runs failed; failures.csv lists them. The "
        f"first is {first['learner']} on {first['task']}, with {first['error']}"
    )


def _pool(workers: int | None, scheduler: str | None, runs: int) -> WorkerPool:
    if scheduler is not None:
        return Cluster(scheduler)
    workers = workers or cpu_count()
    return ThisProcess() if workers == 1 else Processes(min(workers, runs))
