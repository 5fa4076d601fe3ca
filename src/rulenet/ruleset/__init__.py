"""The one language of rules: plain data, its words, and its exports. No Numba."""
