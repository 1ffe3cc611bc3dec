from crninfer.studies.evaluation import evaluate_cells
from crninfer.studies.grids import Method
from crninfer.studies.jobs import logged, read_tables, write_tables

with logged(snakemake.log[0]):
    methods = [Method(**method) for method in snakemake.params.methods]
    tables = (read_tables(snakemake.input[name]) for name in ("fits", "starts", "estimates"))
    write_tables(evaluate_cells(snakemake.input.cells, methods, *tables), snakemake.output)
