from crninfer import infer
from crninfer.studies.defaults.rate_laws import run_cases
from crninfer.studies.defaults.trials import cases_in
from crninfer.studies.jobs import logged, write_table

with logged(snakemake.log[0]):
    named = snakemake.wildcards
    table = run_cases(infer, named.family, float(named.noise), cases_in(named.share), snakemake.params.seed)
    write_table(table, snakemake.output.cases)
