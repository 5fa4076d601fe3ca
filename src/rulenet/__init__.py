"""Learning classifier systems: small sets of rules that a person can read."""

# Each name is imported on first use, so that a program pays only for what it needs.
from rulenet.tasks.gym import registration as _registration  # noqa: F401
lazy from rulenet.conditions.custom import Condition
lazy from rulenet.conditions.network.kauffman import BooleanNetwork
lazy from rulenet.estimators.lcs import LCSClassifier
lazy from rulenet.estimators.net.estimators import RuleNetClassifier, RuleNetRegressor
lazy from rulenet.estimators.policy.policy import RuleNetPolicy
lazy from rulenet.estimators.series.forecaster import RuleNetForecaster
lazy from rulenet.estimators.task import Table
lazy from rulenet.experiments.studies.study import compare
lazy from rulenet.learner.base import Learner
lazy from rulenet.learner.operators import (
    Crossover,
    Deletion,
    Exploration,
    Mutation,
    Selection,
    Update,
)
lazy from rulenet.loading import load
lazy from rulenet.plots.curves import plot_history
lazy from rulenet.plots.maze import plot_maze
lazy from rulenet.plots.network import plot_network
lazy from rulenet.plots.wiring import plot_wiring
lazy from rulenet.ruleset.ruleset import RuleSet
lazy from rulenet.systems.anticipatory.acs import ACS
lazy from rulenet.systems.anticipatory.acs2 import ACS2
lazy from rulenet.systems.connectionist.clcs import CLCS
lazy from rulenet.systems.connectionist.competitive import CompetitiveNetwork
lazy from rulenet.systems.connectionist.cxcs import CXCS
lazy from rulenet.systems.contract import check_learner
lazy from rulenet.systems.custom import CustomLearner
lazy from rulenet.systems.xcs import XCS
lazy from rulenet.systems.ycs import RBNLCS, YCS
lazy from rulenet.tables.reading import read_table
lazy from rulenet.tasks.base import Task
lazy from rulenet.tasks.boolean.functions import BooleanTask, Multiplexer, Parity
lazy from rulenet.tasks.boolean.recall import Recall
lazy from rulenet.tasks.catalogue import register_task, task
lazy from rulenet.tasks.gym.environment import Environment
lazy from rulenet.tasks.mazes.maze import Maze
lazy from rulenet.tasks.real import RealFunction

__version__ = "0.3.2"
__all__ = [
    "ACS",
    "ACS2",
    "CLCS",
    "CXCS",
    "RBNLCS",
    "XCS",
    "YCS",
    "BooleanNetwork",
    "BooleanTask",
    "CompetitiveNetwork",
    "Condition",
    "Crossover",
    "CustomLearner",
    "Deletion",
    "Environment",
    "Exploration",
    "LCSClassifier",
    "Learner",
    "Maze",
    "Multiplexer",
    "Mutation",
    "Parity",
    "RealFunction",
    "Recall",
    "RuleNetClassifier",
    "RuleNetForecaster",
    "RuleNetPolicy",
    "RuleNetRegressor",
    "RuleSet",
    "Selection",
    "Table",
    "Task",
    "Update",
    "check_learner",
    "compare",
    "load",
    "plot_history",
    "plot_maze",
    "plot_network",
    "plot_wiring",
    "read_table",
    "register_task",
    "task",
]
