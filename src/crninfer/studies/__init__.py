"""Simulated problems and their metrics."""
