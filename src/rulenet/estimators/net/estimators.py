"""RuleNet as scikit-learn estimators."""

from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from rulenet.estimators.inputs import as_column, as_rows
from rulenet.estimators.net.arguments import MAX_COLUMNS
from rulenet.estimators.net.measured import MeasuredRules
from rulenet.estimators.net.trainable import NetClassifier, NetRegressor, TrainableNet


class NetEstimator(TrainableNet, BaseEstimator):  # type: ignore[misc]
    """Checks input, and a model's state, in scikit-learn's way and words."""

    get_params = BaseEstimator.get_params

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self.has_learned

    def _fitted(self) -> MeasuredRules:
        check_is_fitted(self)
        return super()._fitted()

    def _rows(self, X: Any) -> pd.DataFrame:
        names = self.rule_set().inputs
        rows = as_rows(X, MAX_COLUMNS)
        validate_data(self, rows, reset=False, skip_check_array=True)
        return rows.set_axis(names, axis=1)

    def _new_rows(self, X: Any) -> pd.DataFrame:
        rows = as_rows(X, MAX_COLUMNS)
        validate_data(BaseEstimator(), rows, skip_check_array=True)  # Checks the names.
        return rows

    def _column(self, y: Any) -> Any:
        return as_column(y)


class RuleNetClassifier(ClassifierMixin, NetEstimator, NetClassifier):  # type: ignore[misc]
    """Classify the rows of a table with a few weighted rules.

    Args:
        max_rules: The most rules. Fewer are kept if more do not pay.
        max_tests: The most tests in a rule.
        soft: Whether a test may be a slope, as in `age from 30 up to 80`.
        monotone: 1 for each column along which the second (or a higher) class may only
            get likelier, and -1 for the opposite.
        class_weight: A factor on the odds of each class, or "balanced".
        costs: What it costs to miss a row of each of two classes. Sets the cut-off.
        recall: One of two classes, and the share of it to find. Sets the cut-off.
        cut_off: The probability above which the second of two classes is predicted.
        warm_start: Whether `fit` goes on from the rules that the estimator has.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted.
        cut_off_: The cut-off that the model keeps.
        source_: How the command line reads a file for this model.
    """


class RuleNetRegressor(RegressorMixin, NetEstimator, NetRegressor):  # type: ignore[misc]
    """Predict a number for the rows of a table with a few weighted rules.

    Args:
        max_rules: The most rules. Fewer are kept if more do not pay.
        max_tests: The most tests in a rule.
        soft: Whether a test may be a slope, as in `age from 30 up to 80`.
        monotone: 1 for each column along which the prediction may only rise, and -1 for
            one along which it may only fall.
        warm_start: Whether `fit` goes on from the rules that the estimator has.
        random_state: The seed.

    Attributes:
        source_: How the command line reads a file for this model.
    """
