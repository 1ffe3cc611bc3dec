"""The studies of planned experiments."""
