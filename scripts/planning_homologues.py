from crninfer.studies.jobs import logged, write_table
from crninfer.studies.planning.homologues import homologues

with logged(snakemake.log[0]):
    write_table(homologues(), snakemake.output.table)
