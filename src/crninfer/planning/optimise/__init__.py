"""The best conditions under limits."""
