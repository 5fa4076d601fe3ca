"""The learners, by the names that the command line knows them by."""

from rulenet.checks import unknown
from rulenet.learner.base import Learner
from rulenet.storage.file import Contents
from rulenet.systems.anticipatory.acs import ACS
from rulenet.systems.anticipatory.acs2 import ACS2
from rulenet.systems.connectionist.clcs import CLCS
from rulenet.systems.connectionist.competitive import CompetitiveNetwork
from rulenet.systems.connectionist.cxcs import CXCS
from rulenet.systems.xcs import XCS
from rulenet.systems.ycs import RBNLCS, YCS

LEARNERS: dict[str, type[Learner]] = {
    "rbn-lcs": RBNLCS,
    "ycs": YCS,
    "xcs": XCS,
    "acs": ACS,
    "acs2": ACS2,
    "clcs": CLCS,
    "cxcs": CXCS,
    "competitive": CompetitiveNetwork,
}


def learner_named(name: str) -> type[Learner]:
    if name not in LEARNERS:
        raise unknown("learner", name, LEARNERS)
    return LEARNERS[name]


def restore(contents: Contents) -> Learner:
    """Make the learner that a model file holds."""
    classes = {cls.__name__: cls for cls in LEARNERS.values()}
    if (name := contents.header["model"]) not in classes:
        raise ValueError(f"it holds a {name}, which this rulenet does not know")
    return classes[name].from_contents(contents)
