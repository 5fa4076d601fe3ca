"""What `compare` returns."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from rulenet.experiments.studies.picture import plot_study
from rulenet.experiments.studies.report import summary_text
from rulenet.experiments.studies.tables import StudyTables


class Results(StudyTables):
    """The tables of a study. Printing it gives the summary.

    Attributes:
        runs: A row for each finished run: its score and the end of its `history_`.
        curves: Every run's `history_`.
        summary: A row for each task, learner and settings; a task's best is first.
        comparisons: A significance test for each pair of those on a task.
        failures: A row for each run that failed, with its error.
    """

    def plot(self, tasks: Sequence[str] | None = None) -> Figure:
        """Draw the mean curves and population sizes, for all tasks or those named."""
        return plot_study(self, tasks)

    def __repr__(self) -> str:
        return summary_text(self)
