"""Fitting, predicting, evaluating and reporting, on files."""
