from crninfer.studies.jobs import logged, write_table
from crninfer.studies.planning.campaigns import YieldProblem, campaigns, compare_surrogates, summarise
from crninfer.studies.planning.cost_models import compare_costs
from crninfer.studies.planning.yield_tables import arylation_table, simulated_table

with logged(snakemake.log[0]):
    settings = snakemake.params.settings
    real, first = snakemake.input.get("table"), settings["seed"]
    problem = YieldProblem.of(*(arylation_table(real) if real else simulated_table(first)))
    seeds, limits = range(first, first + settings["campaigns"]), (settings["batches"], settings["batch_size"])
    histories = campaigns(
        problem, settings["policies"], settings["starts"], seeds, *limits, settings["budget"]
    )
    write_table(histories, snakemake.output.histories)
    write_table(summarise(histories), snakemake.output.summary)
    write_table(compare_surrogates(problem, settings["regression_rows"], first), snakemake.output.held_out)

    molecular = problem if real else YieldProblem.of(*simulated_table(first, molecules=True))
    costs = compare_costs(molecular, settings["cost_models"], settings["policies"], seeds, *limits)
    write_table(costs, snakemake.output.costs)
