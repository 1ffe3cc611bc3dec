from crninfer.reporting.plots.style import save
from crninfer.studies.jobs import logged, read_tables, write_table
from crninfer.studies.optimisers.figures import loss_figure
from crninfer.studies.optimisers.trials import summarise

with logged(snakemake.log[0]):
    cells = read_tables(snakemake.input.cells)
    write_table(cells, snakemake.output.cells)
    write_table(summarise(cells), snakemake.output.summary)
    save(loss_figure(cells), snakemake.output.figure)
