from crninfer.api.fit import fit
from crninfer.studies.jobs import logged, write_table
from crninfer.studies.metabolism.source import recover_source

with logged(snakemake.log[0]):
    seed, asked = int(snakemake.wildcards.seed), snakemake.params
    write_table(recover_source(asked.fits, seed, asked.metabolites, fit), snakemake.output.source)
