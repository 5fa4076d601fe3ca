"""Tasks whose inputs are bits."""
