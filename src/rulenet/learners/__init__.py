"""The learning systems, over one trial loop, one population store and one GA."""
