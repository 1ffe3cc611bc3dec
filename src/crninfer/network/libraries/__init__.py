"""Libraries of candidate reactions, and random networks."""
