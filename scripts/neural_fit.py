from crninfer.api import fit
from crninfer.studies.graph_network.cells import Cell, both_methods
from crninfer.studies.jobs import logged, write_tables

with logged(snakemake.log[0]):
    named = snakemake.wildcards
    cell = Cell(named.preset, named.kinetics, float(named.noise), int(named.seed), **snakemake.params)
    write_tables(both_methods(cell, fit), snakemake.output)
