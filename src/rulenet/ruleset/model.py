"""What every learner and estimator offers to commands, files and notebooks."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

lazy import pandas as pd

from rulenet.ruleset.ruleset import RuleSet, as_html
from rulenet.storage import file
from rulenet.storage.registry import Registered


class Model(Registered, ABC):
    """A model. Its `str` is its rules or, before it has learned, its `repr`."""

    learns_from: ClassVar[Literal["table", "series", "task"]]

    @property
    @abstractmethod
    def has_learned(self) -> bool:
        """Whether there are rules to show."""

    @abstractmethod
    def rule_set(self) -> RuleSet:
        """Give what the model decides, as plain data."""

    @abstractmethod
    def rules(self) -> pd.DataFrame:
        """List the rules with their statistics."""

    @abstractmethod
    def describe(self, top: int = ...) -> str:
        """Say in words what the first `top` rules do."""

    @abstractmethod
    def to_contents(self) -> file.Contents:
        """Give what a model file holds. The header's "model" is `saved_name`."""

    @classmethod
    @abstractmethod
    def from_contents(cls, contents: file.Contents) -> Self:
        """Make the model that a file holds, checking all that is read."""

    def flat_rules(self, top: int | None = None) -> pd.DataFrame:
        """List the first `top` rules with one value a cell, for CSV and JSON."""
        return self.rules()[:top]

    def for_tasks(self) -> Any:
        """Give the model that acts on tasks: this one, one that it holds, or None."""
        return self if self.learns_from == "task" else None

    def save(self, path: file.PathLike) -> None:
        """Write the model for `rulenet.load`."""
        file.write(path, self.to_contents())

    def __str__(self) -> str:
        return self.describe() if self.has_learned else repr(self)

    def _repr_html_(self) -> str:
        return as_html(str(self))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Notebooks ask this first, and scikit-learn's would show only parameters."""
        return {"text/plain": str(self), "text/html": self._repr_html_()}


def restore(contents: file.Contents) -> Any:
    """Make the model, of any class, that a file holds."""
    return Model.subclass_named(contents.header["model"]).from_contents(contents)
