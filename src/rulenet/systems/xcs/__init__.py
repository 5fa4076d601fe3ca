"""XCS (Wilson, 1995; Butz and Wilson, 2001), whose fitness is a rule's accuracy."""

from rulenet.systems.xcs.learner import XCS

__all__ = ["XCS"]
