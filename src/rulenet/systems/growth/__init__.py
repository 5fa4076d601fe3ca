"""RBN-LCS's default: networks are grown from a replay of steps, in place of the GA."""
