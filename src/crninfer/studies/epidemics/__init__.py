"""The study of the SIR estimators."""
