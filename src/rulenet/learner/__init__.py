"""The public `Learner`: its state, its steps, its memory and its history."""
