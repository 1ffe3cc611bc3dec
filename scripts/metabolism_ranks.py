from crninfer.studies.jobs import logged, write_table
from crninfer.studies.metabolism.grid import measure_ranks

with logged(snakemake.log[0]):
    write_table(measure_ranks(snakemake.params.presets, snakemake.params.seeds), snakemake.output.table)
