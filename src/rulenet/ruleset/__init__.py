"""Rules as plain data: they predict, print and export, and need no Numba."""
