from crninfer.studies.jobs import logged
from crninfer.studies.planning.yield_tables import ARYLATION_SHA256, ARYLATION_URL, download

with logged(snakemake.log[0]):
    download(ARYLATION_URL, ARYLATION_SHA256, snakemake.output.table)
