from crninfer.studies.jobs import logged
from crninfer.studies.planning.yield_tables import download

with logged(snakemake.log[0]):
    download(snakemake.params.url, snakemake.params.sha256, snakemake.output.workbook)
