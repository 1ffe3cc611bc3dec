from crninfer.studies.jobs import logged, write_tables
from crninfer.studies.metabolism.grid import cells_of, recover_cells

with logged(snakemake.log[0]):
    cells = cells_of([snakemake.wildcards.preset], snakemake.params.axes)
    write_tables(recover_cells(cells), snakemake.output)
