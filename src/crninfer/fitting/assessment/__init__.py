"""What a fit shows: intervals, and whether the model is adequate."""
