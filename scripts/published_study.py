from crninfer import infer
from crninfer.studies.defaults.published import score_study
from crninfer.studies.jobs import logged, write_tables

with logged(snakemake.log[0]):
    tables = score_study(infer, snakemake.input.workbook, snakemake.wildcards.study, snakemake.params.study)
    write_tables(tables, snakemake.output)
