"""Opening a model file of any kind."""

from collections.abc import Callable
from typing import Any

from rulenet.storage import file

RULE_NETS = "RuleNetClassifier", "RuleNetRegressor"


def load(path: file.PathLike) -> Any:
    """Open a learner or an estimator that `save` wrote."""
    return _open(path, _whole)


def load_for_use(path: file.PathLike) -> Any:
    """As `load`, but a RuleNet can only predict and explain, and so opens sooner."""
    return _open(path, _light)


def _open(path: file.PathLike, restore: Callable[[file.Contents], Any]) -> Any:
    contents = file.read(path)
    try:
        return restore(contents)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a valid rulenet model: {cause}") from error


def _whole(contents: file.Contents) -> Any:
    name = contents.header["model"]
    if name == "LCSClassifier":
        from rulenet.estimators.lcs import LCSClassifier

        return LCSClassifier.from_contents(contents)
    if name in RULE_NETS:
        from rulenet.estimators.net import estimators

        return getattr(estimators, name).from_contents(contents)
    if name == "RuleNetForecaster":
        from rulenet.estimators.series.forecaster import RuleNetForecaster

        return RuleNetForecaster.from_contents(contents)
    from rulenet.systems.registry import restore

    return restore(contents)


def _light(contents: file.Contents) -> Any:
    if contents.header["model"] not in RULE_NETS:
        return _whole(contents)
    from rulenet.estimators.net.predictor import restore_predictor

    return restore_predictor(contents)
