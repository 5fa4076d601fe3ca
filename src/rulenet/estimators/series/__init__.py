"""Forecasting a column from its own past."""
