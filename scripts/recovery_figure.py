from crninfer.reporting.study_figures import draw
from crninfer.studies.jobs import logged

with logged(snakemake.log[0]):
    draw(snakemake.params.name, dict(snakemake.input.items()), snakemake.output.figure)
