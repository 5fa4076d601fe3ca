"""Gymnasium's environments as tasks, and our mazes as its environments."""
