"""The next batch of experiments: the best yield for the money."""
