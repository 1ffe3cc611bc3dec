"""The search over networks, and their probabilities."""
