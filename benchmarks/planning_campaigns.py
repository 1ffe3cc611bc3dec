"""Money and experiments to reach 99% of the best yield, in at most 20 batches of 5.

python benchmarks/planning_campaigns.py direct_arylation.csv
"""

import argparse

import numpy as np
import pandas as pd

from crninfer.parallel import team
from crninfer.planning.yields.planner import Planner
from crninfer.studies.planning.campaigns import YieldProblem, replay, summarise
from crninfer.studies.planning.cost_models import repriced
from crninfer.studies.planning.yield_tables import arylation_table, simulated_table

PLANNERS = {
    "value (default)": Planner(),
    "price-scaled, Tanimoto": Planner("price-scaled", kernel="tanimoto"),
    "price-scaled, product": Planner("price-scaled"),
    "price-subtracted, EI": Planner("price-subtracted", acquisition="ei"),
    "cheapest-first": Planner("cheapest-first"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arylation", help="the direct-arylation table")
    parser.add_argument("--first-seed", type=int, default=1000, help="the policy was developed on 0 to 29")
    parser.add_argument("--campaigns", type=int, default=30)
    options = parser.parse_args()
    arylation = YieldProblem.of(*arylation_table(options.arylation))
    makers = {
        "Direct arylation": lambda seed: arylation,
        "Prices shuffled anew for each seed": lambda seed: repriced(arylation, "shuffled", seed),
        "A new simulated table for each seed": lambda seed: YieldProblem.of(*simulated_table(seed)),
    }
    for title, make in makers.items():
        problems = {seed: make(seed) for seed in options.first_seed + np.arange(options.campaigns)}
        with team(1):
            histories = pd.concat(
                replay(problem, planner, start, seed).assign(policy=name, start=start, seed=seed)
                for name, planner in PLANNERS.items()
                for start in "AB"
                for seed, problem in problems.items()
            )
        print(title, summarise(histories).round(1).to_string(index=False), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
