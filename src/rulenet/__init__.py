"""Learning classifier systems: small sets of rules that a person can read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulenet.tasks import registration as _registration  # noqa: F401

if TYPE_CHECKING:
    from rulenet.experiments.study import compare as compare
    from rulenet.learners.anticipatory.acs import ACS as ACS
    from rulenet.learners.anticipatory.acs2 import ACS2 as ACS2
    from rulenet.learners.connectionist.clcs import CLCS as CLCS
    from rulenet.learners.connectionist.competitive import (
        CompetitiveNetwork as CompetitiveNetwork,
    )
    from rulenet.learners.connectionist.cxcs import CXCS as CXCS
    from rulenet.learners.xcs import XCS as XCS
    from rulenet.learners.ycs import RBNLCS as RBNLCS
    from rulenet.learners.ycs import YCS as YCS
    from rulenet.loading import load as load
    from rulenet.plots.curves import plot_history as plot_history
    from rulenet.plots.maze import plot_maze as plot_maze
    from rulenet.plots.network import plot_network as plot_network
    from rulenet.plots.wiring import plot_wiring as plot_wiring
    from rulenet.rules.custom import Condition as Condition
    from rulenet.rules.network.kauffman import BooleanNetwork as BooleanNetwork
    from rulenet.tables.classifier import LCSClassifier as LCSClassifier
    from rulenet.tables.net.estimators import RuleNetClassifier as RuleNetClassifier
    from rulenet.tables.net.estimators import RuleNetRegressor as RuleNetRegressor
    from rulenet.tables.reading import read_table as read_table
    from rulenet.tables.series.forecaster import RuleNetForecaster as RuleNetForecaster
    from rulenet.tables.task import Table as Table
    from rulenet.tasks.boolean import BooleanTask as BooleanTask
    from rulenet.tasks.boolean import Multiplexer as Multiplexer
    from rulenet.tasks.boolean import Parity as Parity
    from rulenet.tasks.environment import Environment as Environment
    from rulenet.tasks.maze import Maze as Maze
    from rulenet.tasks.real import RealFunction as RealFunction
    from rulenet.tasks.recall import Recall as Recall

# Each name is imported on first use, so that a program pays only for what it needs.
_HOMES = {
    "ACS": "learners.anticipatory.acs",
    "ACS2": "learners.anticipatory.acs2",
    "BooleanNetwork": "rules.network.kauffman",
    "BooleanTask": "tasks.boolean",
    "CLCS": "learners.connectionist.clcs",
    "CXCS": "learners.connectionist.cxcs",
    "CompetitiveNetwork": "learners.connectionist.competitive",
    "Condition": "rules.custom",
    "Environment": "tasks.environment",
    "LCSClassifier": "tables.classifier",
    "Maze": "tasks.maze",
    "Multiplexer": "tasks.boolean",
    "Parity": "tasks.boolean",
    "RBNLCS": "learners.ycs",
    "Recall": "tasks.recall",
    "RealFunction": "tasks.real",
    "RuleNetClassifier": "tables.net.estimators",
    "RuleNetForecaster": "tables.series.forecaster",
    "RuleNetRegressor": "tables.net.estimators",
    "Table": "tables.task",
    "XCS": "learners.xcs",
    "YCS": "learners.ycs",
    "compare": "experiments.study",
    "load": "loading",
    "plot_history": "plots.curves",
    "plot_maze": "plots.maze",
    "plot_network": "plots.network",
    "plot_wiring": "plots.wiring",
    "read_table": "tables.reading",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulenet' has no attribute {name!r}")
    return getattr(import_module(f"rulenet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
