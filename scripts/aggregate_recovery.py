from crninfer.studies.jobs import logged, read_tables, write_tables
from crninfer.studies.recovery.aggregation import aggregate

with logged(snakemake.log[0]):
    parts = {name: read_tables(paths) for name, paths in snakemake.input.items()}
    write_tables(aggregate(parts, snakemake.params.wanted, snakemake.params.section), snakemake.output)
