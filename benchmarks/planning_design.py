"""One designed run against one random run of the same cost, where the best network has probability under 0.7.

python benchmarks/planning_design.py --species 3 4 --problems 40 --seed 7
"""

import argparse

import pandas as pd

import crninfer
from crninfer.studies.planning.design import compare, summarise


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--species", type=int, nargs="+", default=[3, 4])
    parser.add_argument("--problems", type=int, default=40, help="for each number of species")
    parser.add_argument("--noise", type=float, default=0.02)
    parser.add_argument("--samples", type=int, default=20)
    parser.add_argument("--seed", type=int, default=7)
    given = parser.parse_args()
    tables = (
        compare(crninfer.infer, species, given.noise, given.samples, given.problems, given.seed)[0]
        for species in given.species
    )
    print(
        summarise(pd.concat(tables, ignore_index=True)).to_string(index=False, float_format="{:.2g}".format)
    )


if __name__ == "__main__":
    main()
