from crninfer.api.fit import fit
from crninfer.studies.graph_network.cells import GraphCell, both_methods
from crninfer.studies.jobs import logged, write_tables

with logged(snakemake.log[0]):
    named = snakemake.wildcards
    cell = GraphCell(named.preset, named.kinetics, float(named.noise), int(named.seed), **snakemake.params)
    write_tables(both_methods(cell, fit), snakemake.output)
