"""Learning classifier systems: small sets of rules that a person can read."""
