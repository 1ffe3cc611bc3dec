import crninfer
from crninfer.reporting.plots.design import design_figure, outcome_figure
from crninfer.reporting.plots.style import save
from crninfer.studies.jobs import logged, write_table
from crninfer.studies.planning.design import compare, summarise

with logged(snakemake.log[0]):
    table, example = compare(crninfer.infer, **snakemake.params.section)
    print(summarise(table).to_string(index=False))
    write_table(table, snakemake.output.table)
    save(outcome_figure(table), snakemake.output.outcome)
    save(design_figure(example), snakemake.output.rivals)
