"""Going: import from rulenet.ruleset.escaping."""

from rulenet.ruleset.escaping import literal as literal
