"""Few rules for a table: evolved conditions under a learned output layer."""
