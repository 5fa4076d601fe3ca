"""Opening a model file of any kind."""

from collections.abc import Callable
from typing import Any

from rulenet.ruleset.model import Model, restore
from rulenet.storage import file
lazy from rulenet.estimators.net.model import FittedNet


def load(path: file.PathLike) -> Any:
    """Open a learner or an estimator that `save` wrote."""
    return _open(path, restore)


def load_for_use(path: file.PathLike) -> Model:
    """As `load`, but a RuleNet can only predict and explain, and so opens sooner."""
    model: Model = _open(path, _without_scikit_learn)
    return model


def _open(path: file.PathLike, make: Callable[[file.Contents], Any]) -> Any:
    contents = file.read(path)
    try:
        return make(contents)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a valid rulenet model: {cause}") from error


def _without_scikit_learn(contents: file.Contents) -> Any:
    if contents.header["model"] not in ("RuleNetClassifier", "RuleNetRegressor"):
        return restore(contents)
    return FittedNet.from_contents(contents)
