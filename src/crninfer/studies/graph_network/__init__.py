"""The study of the graph network."""
