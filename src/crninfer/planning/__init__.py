"""Which experiment to pay for next."""
