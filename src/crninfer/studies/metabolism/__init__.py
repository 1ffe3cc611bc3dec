"""The metabolic study."""
