import pandas as pd

from crninfer.reporting.plots.style import save
from crninfer.studies.jobs import logged
from crninfer.studies.metabolism.figures import FIGURES

with logged(snakemake.log[0]):
    for name, path in snakemake.input.items():
        save(FIGURES[name](pd.read_parquet(path)), snakemake.output[name])
