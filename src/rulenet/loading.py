"""Opening a model file of any kind."""

from typing import Any

from rulenet.learners.registry import restore
from rulenet.storage import file


def load(path: file.PathLike) -> Any:
    """Open a learner or an estimator that `save` wrote."""
    contents = file.read(path)
    try:
        if contents.header["model"] == "LCSClassifier":
            from rulenet.tables.classifier import LCSClassifier

            return LCSClassifier.from_contents(contents)
        if contents.header["model"] in ("RuleNetClassifier", "RuleNetRegressor"):
            from rulenet.tables.net import estimators

            return getattr(estimators, contents.header["model"]).from_contents(contents)
        if contents.header["model"] == "RuleNetForecaster":
            from rulenet.tables.series.forecaster import RuleNetForecaster

            return RuleNetForecaster.from_contents(contents)
        return restore(contents)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is not a valid rulenet model: {cause}") from error
