"""Reproducing a paper: a study, then the figures and claims that follow from it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rulenet.checks import Rate, checked
from rulenet.experiments.papers.claims import Claim, write_claims
from rulenet.experiments.studies.design import Arm, Measure, Study
from rulenet.experiments.studies.folder import Folder
from rulenet.experiments.studies.study import Progress, check_whole, conduct
from rulenet.storage.file import PathLike
lazy from rulenet.experiments.studies.results import Results

# It also writes the figures. As an alias, it leaves Matplotlib unloaded until then.
type Report = Callable[[Results, Folder], list[Claim]]


class Paper(NamedTuple):
    arms: Sequence[Arm]
    files: Sequence[str]  # All that are written beside the study's own.
    report: Report
    measure: Measure | None = None

    def reproduce(
        self,
        out: PathLike,
        *,
        seeds: int = 10,
        workers: int | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
        scale: float = 1.0,
    ) -> list[Claim]:
        """Write the figures and the table of claims to the folder `out`.

        The options are those of `compare`. `scale` shortens each run to that share of
        its trials, for a quick look whose verdicts say nothing about the paper.
        """
        scale = checked("scale", scale, Rate)
        arms = [a._replace(trials=max(1, round(scale * a.trials))) for a in self.arms]
        study = Study(arms, seeds, measure=self.measure)
        with conduct(study, out, self.files, workers, scheduler, progress) as finished:
            results, folder = finished
            check_whole(results)
            write_claims(claims := self.report(results, folder), folder)
        return claims
