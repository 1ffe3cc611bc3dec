from crninfer.studies.grids import Method
from crninfer.studies.jobs import logged, write_tables
from crninfer.studies.methods import fit_cells

with logged(snakemake.log[0]):
    method = Method(**snakemake.params.method)
    write_tables(fit_cells(snakemake.input.cells, method, snakemake.threads), snakemake.output)
