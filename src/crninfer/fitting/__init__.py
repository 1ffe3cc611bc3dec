"""Residuals, likelihood, penalties, optimisers, starts and intervals."""
