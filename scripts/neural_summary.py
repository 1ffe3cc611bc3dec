from crninfer.reporting.plots.style import save
from crninfer.studies.graph_network.figures import FIGURES
from crninfer.studies.jobs import logged, read_tables, write_table

with logged(snakemake.log[0]):
    table = read_tables(snakemake.input)
    write_table(table, snakemake.output.table)
    save(FIGURES[snakemake.params.figure](table), snakemake.output.figure)
