"""Neural estimators in JAX; they need the `neural` extra."""
