from crninfer.reporting.plots.style import save
from crninfer.studies.defaults.summaries import published_figure
from crninfer.studies.jobs import logged, read_tables, write_tables

with logged(snakemake.log[0]):
    tables = {name: read_tables(paths) for name, paths in snakemake.input.items()}
    write_tables(tables, snakemake.output)
    save(published_figure(**tables), snakemake.output.figure)
