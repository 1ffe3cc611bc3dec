"""The next kinetic run."""
