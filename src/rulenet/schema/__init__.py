"""Inputs and actions, and how their values are encoded."""
