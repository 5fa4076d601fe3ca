"""YCS (Bull, 2008), and RBN-LCS, which is YCS with network rules."""

from rulenet.systems.ycs.learner import RBNLCS, YCS

__all__ = ["RBNLCS", "YCS"]
