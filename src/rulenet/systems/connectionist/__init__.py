"""Classifier systems as two-layer competitive networks, after Vasilyev."""
