"""The compiled core: population, prediction array, GA and trial loop."""
