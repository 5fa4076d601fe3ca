"""Random Boolean networks: on their own, and as rules (Bull, 2008)."""
