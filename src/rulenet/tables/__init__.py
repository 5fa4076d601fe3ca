"""Reading a file into a DataFrame."""
