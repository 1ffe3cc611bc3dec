import pandas as pd

from crninfer.reporting.plots.style import save
from crninfer.studies.epidemics.figures import FIGURES
from crninfer.studies.jobs import logged, write_table

with logged(snakemake.log[0]):
    table = pd.concat(map(pd.read_parquet, snakemake.input), ignore_index=True)
    write_table(table, snakemake.output.table)
    save(FIGURES[snakemake.params.figure](table), snakemake.output.figure)
