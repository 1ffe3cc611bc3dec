"""Whether the published recipe fails through its loss, its scale or its optimiser."""
