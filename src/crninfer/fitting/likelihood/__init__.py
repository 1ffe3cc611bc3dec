"""How probable the data are under a model and its errors."""
