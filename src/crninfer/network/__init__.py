"""Species, reactions, reaction text, SBML, candidate libraries and generators."""
