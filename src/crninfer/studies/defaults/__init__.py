"""What the default settings give, on simulated and published data, through the calls that a user makes."""
