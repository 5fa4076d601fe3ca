"""A rule set in other languages: one walk over it, and a file for each language."""
