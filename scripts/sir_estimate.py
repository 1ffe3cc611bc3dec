from crninfer import sir
from crninfer.studies.epidemics.estimates import Epidemic, both_methods
from crninfer.studies.jobs import logged, write_table

with logged(snakemake.log[0]):
    cell = snakemake.wildcards
    epidemic = Epidemic(float(cell.beta), float(cell.noise), int(cell.seed))
    for name, table in both_methods(sir, epidemic, snakemake.params.steps).items():
        write_table(table, snakemake.output[name])
