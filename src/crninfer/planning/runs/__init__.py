"""What a new run may vary, for `design` and `optimise` alike."""
