"""Runs over seeds and settings, and the figures of the papers."""
