"""What a fit or an inference found, as plain data that can be saved and rolled forward."""
