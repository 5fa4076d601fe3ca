"""Checks of what users pass in. A type annotation states what is allowed."""

import math
import numbers
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from functools import cache
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Within:
    """The bounds of a number, both included unless `above` excludes the lower."""

    low: float
    high: float
    above: bool = False

    def __contains__(self, value: Any) -> bool:
        return self.low <= value <= self.high and not (self.above and value == self.low)

    def __str__(self) -> str:
        start = f"above {self.low:,}" if self.above else f"from {self.low:,}"
        return start if math.isinf(self.high) else f"{start} up to {self.high:,}"


Probability = Annotated[float, Within(0, 1)]
Rate = Annotated[float, Within(0, 1, above=True)]
Amount = Annotated[float, Within(0, 10**12)]
Count = Annotated[int, Within(0, 10**15)]
Seed = Annotated[int, Within(0, math.inf)]
# What a bare `float` or `int` allows, as the annotation of a parameter.
PLAIN = {
    float: Annotated[float, Within(-math.inf, math.inf)],
    int: Annotated[int, Within(-(10**18), 10**18)],
}


class NotLearnedError(ValueError, AttributeError):
    """Also an AttributeError, so that `hasattr(model, "history_")` answers."""


def checked(name: str, value: Any, kind: Any) -> Any:
    """Return `value` as a plain Python value of `kind`, or say what is wrong."""
    bounds = getattr(kind, "__metadata__", None)
    if bounds and type(value) is kind.__origin__ and value in bounds[0]:
        return value  # The usual case, without the cost of reading annotations.
    if value is None and NoneType in getattr(kind, "__args__", ()):
        return None
    if isinstance(value, np.generic):
        value = value.item()
    options = get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)
    for option in options:
        if _fits(value, option):
            is_number = get_origin(option) is Annotated
            return get_args(option)[0](value) if is_number else value
    wanted = " or ".join(map(_wording, options))
    raise ValueError(f"{name} must be {wanted}, not {value!r}")


def _fits(value: Any, kind: Any) -> bool:
    if get_origin(kind) is Literal:
        return isinstance(value, str) and value in get_args(kind)
    if get_origin(kind) is Annotated:
        number, bounds = get_args(kind)
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            return False
        return value in bounds and (number is float or value % 1 == 0)
    return isinstance(value, kind)


def _wording(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return " or ".join(map(repr, get_args(kind)))
    if get_origin(kind) is Annotated:
        number, bounds = get_args(kind)
        return f"a {'whole number' if number is int else 'number'} {bounds}"
    return {NoneType: "None", bool: "True or False"}.get(kind, f"a {kind.__name__}")


def checked_mask(
    mask: Any, actions: int, has_ended: bool = False
) -> NDArray[np.bool_] | None:
    """Read an action mask, if any. It may allow nothing only at an episode's end."""
    if mask is None:
        return None
    given = np.asarray(mask)
    if given.shape != (actions,) or not {0, 1}.issuperset(given.tolist()):
        raise ValueError(
            f"an action_mask has a 0 or a 1 for each of the {actions} actions, "
            f"not {mask!r:.80}"
        )
    if np.count_nonzero(given):
        return given.astype(np.bool_)
    if not has_ended:
        raise ValueError("the action_mask allows no action, but the episode goes on")
    return None


def unknown(what: str, name: str, known: Any) -> ValueError:
    """Make the error for a name that is none of the `known` ones."""
    close = get_close_matches(name, known, n=1)
    hint = f"did you mean {close[0]!r}?" if close else f"try {', '.join(known)}"
    return ValueError(f"unknown {what} {name!r}; {hint}")


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
@dataclass(kw_only=True, eq=False, repr=False)
class Parameters:
    """Keyword parameters, checked whenever set, with scikit-learn's two methods.

    Each subclass is a dataclass, whose annotated fields are its parameters.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name, each in cls.__dataclass_fields__.items():
            if name in vars(cls):  # A new default needs no annotation.
                cls.__annotations__.setdefault(name, each.type)
        dataclass(kw_only=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        self._check_together()

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            value = self._checked(name, value)
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        defaults = {each.name: each.default for each in fields(self)}
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if value != defaults[name]
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name."""
        return {name: getattr(self, name) for name in self._kinds()}

    def set_params(self, **parameters: Any) -> Self:
        """Change parameters: all of them or, after an error, none."""
        values = {name: self._checked(name, v) for name, v in parameters.items()}
        type(self)(**self.get_params() | values)
        for name, value in values.items():
            setattr(self, name, value)
        return self

    @classmethod
    @cache
    def _kinds(cls) -> dict[str, Any]:
        hints = get_type_hints(cls, include_extras=True)
        return {
            f.name: PLAIN.get(hints[f.name], hints[f.name])
            for f in fields(cls)
            if f.name[0] != "_"
        }

    def _checked(self, name: str, value: Any) -> Any:
        kinds = self._kinds()
        if name not in kinds:
            raise unknown(f"{type(self).__name__} parameter", name, kinds)
        return checked(name, value, kinds[name])

    def _group[Group: Parameters](self, kind: type[Group]) -> Group:
        """Gather those of the parameters that a smaller class of parameters has."""
        given = self.get_params()
        return kind(**{name: given[name] for name in kind._kinds() if name in given})

    def _check_together(self) -> None:
        """Refuse parameters that contradict each other."""

    def _refuse_changed(self, names: Collection[str], choice: str) -> None:
        """Refuse to set parameters that the value of `choice` leaves unused."""
        for name, each in self.__dataclass_fields__.items():
            if name in names and getattr(self, name) != each.default:
                value = getattr(self, choice)
                raise ValueError(f"{name} does nothing with {choice}={value!r}")
