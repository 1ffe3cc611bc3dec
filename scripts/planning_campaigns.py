from crninfer.studies.jobs import logged, write_table
from crninfer.studies.planning.campaigns import YieldProblem, campaigns, compare_surrogates, summarise
from crninfer.studies.planning.yield_tables import arylation_table, simulated_table

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    real = snakemake.input.get("table")
    problem = YieldProblem.of(*(arylation_table(real) if real else simulated_table(settings["seed"])))
    seeds = range(settings["seed"], settings["seed"] + settings["campaigns"])
    histories = campaigns(
        problem,
        settings["policies"],
        settings["starts"],
        seeds,
        settings["batches"],
        settings["batch_size"],
        settings["budget"],
    )
    write_table(histories, snakemake.output.histories)
    write_table(summarise(histories), snakemake.output.summary)
    held_out = compare_surrogates(problem, settings["regression_rows"], settings["seed"])
    write_table(held_out, snakemake.output.held_out)
