import pandas as pd

from crninfer.reporting.plots.style import save
from crninfer.studies.jobs import logged
from crninfer.studies.planning.figures import campaign_figure, costs_figure, regression_figure

with logged(snakemake.log[0]):
    save(campaign_figure(pd.read_parquet(snakemake.input.histories)), snakemake.output.campaigns)
    save(costs_figure(pd.read_parquet(snakemake.input.costs)), snakemake.output.costs)
    save(
        regression_figure(pd.read_parquet(snakemake.input.held_out), "yield (%)"), snakemake.output.regression
    )
