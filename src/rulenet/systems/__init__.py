"""A package for each paper's system, and one for each idea of the project's own."""
