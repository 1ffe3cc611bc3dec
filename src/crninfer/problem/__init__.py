"""A network tied to data: what is known, what is measured, and what is to be estimated."""
