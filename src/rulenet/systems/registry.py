"""The learners, by the names that commands and studies know them by."""

from collections.abc import Iterator, Mapping

from rulenet.checks import unknown
from rulenet.learner.base import Learner
from rulenet.storage.file import Contents
from rulenet.storage.registry import CLASSES

CLASS_NAMES = {
    "rbn-lcs": "RBNLCS",
    "ycs": "YCS",
    "xcs": "XCS",
    "acs": "ACS",
    "acs2": "ACS2",
    "clcs": "CLCS",
    "cxcs": "CXCS",
    "competitive": "CompetitiveNetwork",
}


class _OurLearners(Mapping[str, type[Learner]]):
    """Each is imported when it is first asked for."""

    def __getitem__(self, name: str) -> type[Learner]:
        return Learner.subclass_named(CLASS_NAMES[name])

    def __iter__(self) -> Iterator[str]:
        return iter(CLASS_NAMES)

    def __len__(self) -> int:
        return len(CLASS_NAMES)


LEARNERS = _OurLearners()


def learner_names() -> list[str]:
    """List our learners, then those that a user has defined, by their class names."""
    users = (
        name
        for name, kind in CLASSES.items()
        if issubclass(kind, Learner) and not kind.__module__.startswith("rulenet.")
    )
    return [*LEARNERS, *users]


def learner_named(name: str) -> type[Learner]:
    if name not in (names := learner_names()):
        raise unknown("learner", name, names)
    return Learner.subclass_named(CLASS_NAMES.get(name, name))


def name_of(kind: type[Learner]) -> str:
    """Give the name that `learner_named` knows a class by."""
    short = {long: name for name, long in CLASS_NAMES.items()}
    return short.get(kind.saved_name, kind.saved_name)


def restore(contents: Contents) -> Learner:
    """Make the learner that a model file holds."""
    return Learner.subclass_named(contents.header["model"]).from_contents(contents)
