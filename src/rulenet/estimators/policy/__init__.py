"""RuleNetPolicy: a short list of rules that is evolved as a whole, for its return."""
