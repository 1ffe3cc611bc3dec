"""PEtab problems, as ordinary problems whose runs have phases and whose noise is stated."""
