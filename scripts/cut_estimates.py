from crninfer.studies.cutting import apply_cutoff
from crninfer.studies.jobs import logged, read_tables, write_table

with logged(snakemake.log[0]):
    estimates = read_tables(snakemake.input.estimates)
    write_table(apply_cutoff(estimates, snakemake.wildcards.cutoff), snakemake.output.estimates)
