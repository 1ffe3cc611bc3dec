"""The commands of the command line, a module each. Each imports its numerics only when it runs."""
