"""Making a small model of a large one."""
