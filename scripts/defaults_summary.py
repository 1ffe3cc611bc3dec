from crninfer.reporting.plots.style import save
from crninfer.studies.defaults.summaries import SUMMARIES
from crninfer.studies.jobs import logged, read_tables, write_tables

with logged(snakemake.log[0]):
    summary, cases = SUMMARIES[snakemake.rule], read_tables(snakemake.input.cases)
    write_tables({"cases": cases, "summary": summary.table(cases)}, snakemake.output)
    save(summary.figure(cases), snakemake.output.figure)
