"""What there is to learn, and the description of inputs that all tasks share."""
