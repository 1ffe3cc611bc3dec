"""Optimisers, and where they start."""
