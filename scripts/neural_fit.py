from crninfer.api import fit
from crninfer.studies.jobs import logged, write_tables
from crninfer.studies.neural_cells import Cell, both_methods

with logged(snakemake.log[0]):
    named = snakemake.wildcards
    cell = Cell(named.preset, named.kinetics, float(named.noise), int(named.seed), **snakemake.params)
    write_tables(both_methods(cell, fit), snakemake.output)
