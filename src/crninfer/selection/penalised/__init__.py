"""The published recipe: penalised fits, then a cutoff."""
