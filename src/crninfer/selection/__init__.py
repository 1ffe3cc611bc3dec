"""Cutoffs, the structure search and its probabilities."""
