from crninfer.studies.jobs import logged
from crninfer.studies.recovery.problems import simulate_cells

with logged(snakemake.log[0]):
    simulate_cells(snakemake.params.cells, snakemake.output.cells)
