from crninfer.studies.dataset_table import best_networks
from crninfer.studies.jobs import logged, write_table

with logged(snakemake.log[0]):
    write_table(best_networks(snakemake.input.results), snakemake.output.table)
