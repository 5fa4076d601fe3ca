"""Going: use FittedNet.from_contents."""

from rulenet.estimators.net.model import FittedNet

restore_predictor = FittedNet.from_contents
