import pandas as pd

from crninfer.reporting.metabolic_figures import FIGURES
from crninfer.reporting.style import save
from crninfer.studies.jobs import logged

with logged(snakemake.log[0]):
    for name, path in snakemake.input.items():
        save(FIGURES[name](pd.read_parquet(path)), snakemake.output[name])
