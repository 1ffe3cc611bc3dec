"""The study of network recovery."""
