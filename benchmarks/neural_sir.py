"""The error in β and the CPU time of both SIR methods, for β from 0.2 to 0.5.

python benchmarks/neural_sir.py --seeds 101 102
"""

import argparse
from itertools import product

import pandas as pd

from crninfer import sir
from crninfer.studies.epidemics.estimates import Epidemic, estimate

METHODS = {
    "ode": ("ode", {}),
    "ode --noise proportional": ("ode", {"noise": "proportional"}),
    "pinn": ("pinn", {}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102])
    parser.add_argument("--noise", type=float, nargs="+", default=[0.0, 0.05])
    parser.add_argument("--infected-only", action="store_true", help="leave out the counts of S")
    arguments = parser.parse_args()
    ignore = ["S"] if arguments.infected_only else []
    estimate(sir, Epidemic(0.3, 0.0, 0), "ode")  # compiles or loads the kernels
    rows = pd.concat(
        estimate(sir, Epidemic(*cell), method, ignore=ignore, **options)["estimates"].assign(method=name)
        for cell in product((0.2, 0.3, 0.4, 0.5), arguments.noise, arguments.seeds)
        for name, (method, options) in METHODS.items()
    )
    rows["covered"] = ((rows.low <= rows.beta) & (rows.beta <= rows.high)).where(rows.low.notna())
    summary = rows.groupby(["noise", "method"]).agg(
        fits=("error", "count"),
        failed=("error", lambda errors: errors.isna().sum()),
        mean_error=("error", "mean"),
        largest_error=("error", "max"),
        covered=("covered", "sum"),
        cpu_seconds=("cpu_seconds", "mean"),
        longest=("cpu_seconds", "max"),
    )
    print(summary.to_string(float_format="{:.2g}".format))


if __name__ == "__main__":
    main()
