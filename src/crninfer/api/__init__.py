"""The Python front doors. Each imports only its own method."""
