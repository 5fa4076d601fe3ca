"""The scikit-learn estimators: RuleNet, and the papers' learners on tables."""
