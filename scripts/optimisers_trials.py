from crninfer.studies.jobs import logged, write_table
from crninfer.studies.optimisers.trials import trials

with logged(snakemake.log[0]):
    cells = trials(snakemake.wildcards.penalty, snakemake.params.grids, snakemake.params.starts)
    write_table(cells, snakemake.output.cells)
