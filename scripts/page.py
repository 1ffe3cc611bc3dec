from crninfer.studies.findings.page import Shown, write_page
from crninfer.studies.jobs import logged

with logged(snakemake.log[0]):
    figures = [Shown(**figure) for figure in snakemake.params.figures]
    write_page(
        figures, snakemake.input.tables, snakemake.config, snakemake.output.page, snakemake.params.passed_over
    )
