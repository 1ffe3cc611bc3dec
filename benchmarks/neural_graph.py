"""The graph network's accuracy and CPU time on the rank-50 preset, with 100 metabolites.

python benchmarks/neural_graph.py --seeds 101 102 103 104 105 --cases clean noisy
"""

import argparse
import resource
import time

import pandas as pd

import crninfer
from crninfer.studies.graph_network import scores as neural
from crninfer.studies.metabolic import generate

# The fit is told first order in every case. Fourth-order rates need smaller constants to stay as slow.
CASES = {
    "clean": {},
    "noisy": {"noise": 0.05, "runs": 10},
    "saturating": {"kinetics": "saturating"},
    "second-order": {"order": 2, "log_k": (-4.5, -3.5), "runs": 10},
    "stoichiometry": {},
}


def measure(case: str, seed: int) -> dict:
    made, learn = generate("rank-50", seed=seed, **CASES[case]), case == "stoichiometry"
    graph, began = neural.graph_of(made, with_products=not learn), time.process_time()
    result = crninfer.fit(
        made.data, graph, kinetics="neural", learn_stoichiometry=learn, seed=seed, workers=1
    )
    row = {"case": case, "seed": seed, "cpu_seconds": time.process_time() - began} | neural.scores(
        made, result
    )
    exact = neural.exact_share(made, result) if learn else None
    return row | {"substrate_error": neural.substrate_error(made, result), "exact_share": exact}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[101, 102, 103, 104, 105])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    for case in arguments.cases:
        rows = pd.DataFrame(measure(case, seed) for seed in arguments.seeds)
        print(rows.to_string(index=False, float_format="{:.7g}".format), flush=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
