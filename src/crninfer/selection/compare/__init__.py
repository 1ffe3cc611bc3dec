"""Rank a few given mechanisms by their evidence, under one model of the errors."""
