"""Ways to compare a model with the data: whole runs, segments, or the weak form."""
