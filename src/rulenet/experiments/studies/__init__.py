"""Runs over tasks, learners, settings and seeds."""
