"""What every kernel builds on: compilation, vector lanes, and small linear algebra."""
