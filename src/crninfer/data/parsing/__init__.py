"""From the cells of a file to runs of measurements."""
