from crninfer.studies.jobs import logged
from crninfer.studies.recovery.figures import draw

with logged(snakemake.log[0]):
    draw(snakemake.params.name, dict(snakemake.input.items()), snakemake.output.figure)
