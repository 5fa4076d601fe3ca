"""Learning classifier systems: small sets of rules that a person can read."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rulenet.tasks.gym import registration as _registration  # noqa: F401

__version__ = "0.3.0"

if TYPE_CHECKING:
    from rulenet.conditions.custom import Condition as Condition
    from rulenet.conditions.network.kauffman import BooleanNetwork as BooleanNetwork
    from rulenet.estimators.lcs import LCSClassifier as LCSClassifier
    from rulenet.estimators.net.estimators import RuleNetClassifier as RuleNetClassifier
    from rulenet.estimators.net.estimators import RuleNetRegressor as RuleNetRegressor
    from rulenet.estimators.policy.policy import RuleNetPolicy as RuleNetPolicy
    from rulenet.estimators.series.forecaster import (
        RuleNetForecaster as RuleNetForecaster,
    )
    from rulenet.estimators.task import Table as Table
    from rulenet.experiments.studies.study import compare as compare
    from rulenet.learner.base import Learner as Learner
    from rulenet.learner.operators import Crossover as Crossover
    from rulenet.learner.operators import Deletion as Deletion
    from rulenet.learner.operators import Exploration as Exploration
    from rulenet.learner.operators import Mutation as Mutation
    from rulenet.learner.operators import Selection as Selection
    from rulenet.learner.operators import Update as Update
    from rulenet.loading import load as load
    from rulenet.plots.curves import plot_history as plot_history
    from rulenet.plots.maze import plot_maze as plot_maze
    from rulenet.plots.network import plot_network as plot_network
    from rulenet.plots.wiring import plot_wiring as plot_wiring
    from rulenet.ruleset.ruleset import RuleSet as RuleSet
    from rulenet.systems.anticipatory.acs import ACS as ACS
    from rulenet.systems.anticipatory.acs2 import ACS2 as ACS2
    from rulenet.systems.connectionist.clcs import CLCS as CLCS
    from rulenet.systems.connectionist.competitive import (
        CompetitiveNetwork as CompetitiveNetwork,
    )
    from rulenet.systems.connectionist.cxcs import CXCS as CXCS
    from rulenet.systems.contract import check_learner as check_learner
    from rulenet.systems.custom import CustomLearner as CustomLearner
    from rulenet.systems.xcs import XCS as XCS
    from rulenet.systems.ycs import RBNLCS as RBNLCS
    from rulenet.systems.ycs import YCS as YCS
    from rulenet.tables.reading import read_table as read_table
    from rulenet.tasks.base import Task as Task
    from rulenet.tasks.boolean.functions import BooleanTask as BooleanTask
    from rulenet.tasks.boolean.functions import Multiplexer as Multiplexer
    from rulenet.tasks.boolean.functions import Parity as Parity
    from rulenet.tasks.boolean.recall import Recall as Recall
    from rulenet.tasks.catalogue import register_task as register_task
    from rulenet.tasks.catalogue import task as task
    from rulenet.tasks.gym.environment import Environment as Environment
    from rulenet.tasks.mazes.maze import Maze as Maze
    from rulenet.tasks.real import RealFunction as RealFunction

# Each name is imported on first use, so that a program pays only for what it needs.
_HOMES = {
    "ACS": "systems.anticipatory.acs",
    "ACS2": "systems.anticipatory.acs2",
    "BooleanNetwork": "conditions.network.kauffman",
    "BooleanTask": "tasks.boolean.functions",
    "CLCS": "systems.connectionist.clcs",
    "CXCS": "systems.connectionist.cxcs",
    "CompetitiveNetwork": "systems.connectionist.competitive",
    "Condition": "conditions.custom",
    "Crossover": "learner.operators",
    "CustomLearner": "systems.custom",
    "Deletion": "learner.operators",
    "Environment": "tasks.gym.environment",
    "Exploration": "learner.operators",
    "LCSClassifier": "estimators.lcs",
    "Learner": "learner.base",
    "Maze": "tasks.mazes.maze",
    "Multiplexer": "tasks.boolean.functions",
    "Mutation": "learner.operators",
    "Parity": "tasks.boolean.functions",
    "RBNLCS": "systems.ycs",
    "RealFunction": "tasks.real",
    "Recall": "tasks.boolean.recall",
    "RuleNetClassifier": "estimators.net.estimators",
    "RuleNetForecaster": "estimators.series.forecaster",
    "RuleNetPolicy": "estimators.policy.policy",
    "RuleNetRegressor": "estimators.net.estimators",
    "RuleSet": "ruleset.ruleset",
    "Selection": "learner.operators",
    "Table": "estimators.task",
    "Task": "tasks.base",
    "Update": "learner.operators",
    "XCS": "systems.xcs",
    "YCS": "systems.ycs",
    "check_learner": "systems.contract",
    "compare": "experiments.studies.study",
    "load": "loading",
    "plot_history": "plots.curves",
    "plot_maze": "plots.maze",
    "plot_network": "plots.network",
    "plot_wiring": "plots.wiring",
    "read_table": "tables.reading",
    "register_task": "tasks.catalogue",
    "task": "tasks.catalogue",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rulenet' has no attribute {name!r}")
    return getattr(import_module(f"rulenet.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
