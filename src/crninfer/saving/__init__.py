"""Writing files: whole or not at all, and never over anything of the user's."""
