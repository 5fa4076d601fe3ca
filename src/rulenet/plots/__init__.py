"""Pictures: plain data in, a figure out."""
