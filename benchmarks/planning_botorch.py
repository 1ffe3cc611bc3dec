"""CPU time for a batch of 5 on direct arylation, and agreement of values, beside BoTorch.

python benchmarks/planning_botorch.py direct_arylation.csv .venv-peers-botorch/bin/python
"""

import argparse
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from crninfer.parallel import team
from crninfer.planning.prices import Basket
from crninfer.planning.yields.acquisition import gibbon, sample_maxima
from crninfer.planning.yields.belief import Pending
from crninfer.planning.yields.factors import Factor
from crninfer.planning.yields.gp import fit_process
from crninfer.planning.yields.kernels import Tanimoto
from crninfer.planning.yields.planner import Planner
from crninfer.studies.planning.campaigns import YieldProblem
from crninfer.studies.planning.yield_tables import arylation_table

PLANNERS = {"same model": Planner("cost-blind", kernel="tanimoto"), "default": Planner()}


def merge_columns(features: np.ndarray) -> np.ndarray:
    """The same inner products from far fewer columns, which is BoTorch at its fastest."""
    columns, counts = np.unique(features, axis=1, return_counts=True)
    return columns * np.sqrt(counts)


def as_bits(factor: Factor) -> Factor:
    """A molecule's fingerprint as the source has it, with no counts."""
    return replace(factor, features=np.sign(factor.features)) if factor.kind == "molecule" else factor


def plain_columns(factor: Factor) -> np.ndarray:
    """[row, feature] with our inner products, in which a whole molecule is one of its own fragments."""
    whole = np.eye(len(factor.labels))[:, : len(factor.labels) * (factor.kind == "molecule")]
    return np.hstack([factor.features, whole])[factor.codes]


def compare(problem: YieldProblem, measured: int, peer_python: str) -> None:
    rng = np.random.default_rng(measured)
    known, rows = np.split(rng.permutation(len(problem.ligands)), [measured])
    experiments, factors = problem.truth.showing(known), list(map(as_bits, problem.truth.factors))
    centre, scale = experiments.units
    y = (experiments.values[known] - centre) / scale
    process = fit_process(Tanimoto(factors), known, y)
    belief = process.belief(known, y, rows)
    maxima = sample_maxima(belief, rng)
    ours = {
        "mean": belief.mean,
        "variance": belief.variance,
        "gibbon": gibbon(belief, maxima)(Pending(belief))[2:],
        "pending": gibbon(belief, maxima)(Pending(belief).add(0).add(1))[2:],
    }
    plain = np.hstack(list(map(plain_columns, factors)))
    settings = {"amplitude": process.amplitude, "noise": process.noise, "maxima": maxima}
    with tempfile.TemporaryDirectory() as folder:
        case, answer = Path(folder, "case.npz"), Path(folder, "answer.npz")
        np.savez(case, plain=plain, merged=merge_columns(plain), known=known, rows=rows, y=y, **settings)
        subprocess.run(
            [peer_python, Path(__file__).with_name("planning_botorch_peer.py"), case, answer], check=True
        )
        peer = dict(np.load(answer))

    print(f"{measured} measured; BoTorch {peer['plain']:.2f} s, or {peer['merged']:.2f} s on merged columns")
    for name, planner in PLANNERS.items():
        runs = []
        for _ in range(9):
            start = time.process_time()
            planner.choose(experiments, rows, Basket(problem.costs.after(known[:3]), 5), rng)
            runs.append(time.process_time() - start)
        took = np.median(runs)
        print(f"  {name}: {1e3 * took:.1f} ms, {peer['plain'] / took:.0f}x or {peer['merged'] / took:.0f}x")
    print("  largest difference:", *(f"{name} {abs(ours[name] - peer[name]).max():.1e}" for name in ours))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("arylation", help="the direct-arylation table")
    parser.add_argument("peer_python", help="an interpreter that has BoTorch")
    options = parser.parse_args()
    problem = YieldProblem.of(*arylation_table(options.arylation))
    with team(1):
        for measured in (48, 144):
            compare(problem, measured, options.peer_python)


if __name__ == "__main__":
    main()
