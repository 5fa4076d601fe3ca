"""Representations of rules: how they match, cover, mutate, cross and print."""
