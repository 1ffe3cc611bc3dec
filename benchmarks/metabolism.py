"""Recovery, CPU time and memory on the rank-50 metabolic preset, as Markdown tables.

python benchmarks/metabolism.py --seeds 101 102 103 104 105
python benchmarks/metabolism.py --seeds 0 --metabolites 40 --large 80   # a quick check

Each case runs on one thread in a fresh process, after a warm-up on a small network. CPU time is that of
the call alone. Memory is the peak of the whole process, imports and data included.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import crninfer
from crninfer.network.libraries.candidates import autocatalytic
from crninfer.network.model import Network
from crninfer.network.reaction import side
from crninfer.studies.metabolic import Metabolism, generate
from crninfer.studies.metabolism.scores import constants_r2, graph_of, stoichiometry_scores

Row = dict[str, Any]
WARM_UP = 32  # metabolites: enough to take the same methods as the full size


def made_with(metabolites: int, seed: int, noise: float = 0.0, runs: int = 1) -> Metabolism:
    reactions = 3 * round(0.85 * metabolites)
    return generate("rank-50", noise, runs, seed=seed, n_metabolites=metabolites, n_reactions=reactions)


def timed(function: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, Row]:
    began = time.process_time()
    value = function(*arguments, **options)
    return value, {"CPU s": f"{time.process_time() - began:.2f}"}


def timed_fit(made: Metabolism, network: Network, **options: Any) -> tuple[Any, Row]:
    return timed(crninfer.fit, made.data, network, homeostasis=True, workers=1, **options)


def r2_of(made: Metabolism, result: Any) -> Row:
    return {"R² of log10 k": constants_r2(made.k, result.network.table.k[: len(made.k)])}


def given(metabolites: int, seed: int, noise: float) -> Row:
    made = made_with(metabolites, seed, noise)
    result, cost = timed_fit(made, made.bare)
    found = {row["species"]: (row["lambda"], row["baseline"]) for row in result.extras["homeostasis"]}
    fitted = np.array([found[name] for name in made.species], float)
    errors = np.abs(fitted / np.column_stack([made.lambdas, made.baselines]) - 1)
    worst = np.where(np.isnan(errors), np.inf, errors).max(axis=0)
    row = {"Noise": f"{noise:.0%}", "Seed": seed, "Rank": made.rank} | r2_of(made, result)
    return row | {"Worst λ error": f"{worst[0]:.2%}", "Worst baseline error": f"{worst[1]:.2%}"} | cost


def learnt(metabolites: int, seed: int) -> Row:
    made = made_with(metabolites, seed, 0.01, 10)
    result, cost = timed_fit(made, graph_of(made.reactions), learn_stoichiometry=True)
    scores = stoichiometry_scores(made.reactions, result.network.reactions, result.extras["stoichiometry"])
    row = {"Seed": seed, "Exact products": scores["exact_products"], "R² of S": scores["r2_stoichiometry"]}
    return row | r2_of(made, result) | cost


def no_graph(metabolites: int, seed: int) -> Row:
    made = made_with(metabolites, seed, 0.01, 10)
    library = autocatalytic(made.species)
    result, cost = timed(crninfer.infer, made.data, library, homeostasis=True, workers=1)
    true, offered, best = ({r.identity for r in n.reactions} for n in (made.bare, library, result.network))
    found = best & offered
    row = {"Seed": seed, "Candidates": len(library), "Found": len(found)}
    hits = len(found & true)
    return row | {"Precision": hits / max(len(found), 1), "Recall": hits / len(true)} | cost


def twins(metabolites: int, seed: int, noise: float) -> Row:
    """The mechanism gains duplicates of three reactions, and the reverses of three others."""
    made = made_with(metabolites, seed, noise)
    rows = np.random.default_rng(seed).choice(len(made.k), 6, replace=False).tolist()
    chosen = made.bare.subset(rows).reactions
    reverses = (replace(r, products=side({r.reactants[0][0]: 2})) for r in chosen[3:])
    result, cost = timed_fit(made, Network(made.species, (*made.bare.reactions, *chosen[:3], *reverses)))
    pairs = [(row, len(made.k) + place) for place, row in enumerate(rows)]
    groups = {tuple(sorted(group)) for group in result.best.inseparable}
    return {
        "Noise": f"{noise:.0%}",
        "Seed": seed,
        "Duplicates grouped, of 3": len(groups.intersection(pairs[:3])),
        "Reverses grouped, of 3": len(groups.intersection(pairs[3:])),
        "Other groups": len(groups.difference(pairs)),
    } | cost


def growth(metabolites: int, seed: int, job: str) -> Row:
    """Both sizes have 2.56 reactions a metabolite."""
    size: Row = {"n_metabolites": metabolites, "n_reactions": round(2.56 * metabolites)}
    made, cost = timed(generate, "rank-50", seed=seed, **size)
    row = {"Job": job, "Metabolites": metabolites, "Reactions": len(made.k), "Seed": seed}
    if job == "simulation":
        return row | {"R² of log10 k": ""} | cost
    result, cost = timed_fit(made, made.bare)
    return row | r2_of(made, result) | cost


def measure(case: Callable[[int], Row], metabolites: int) -> Row:
    case(WARM_UP)
    row = case(metabolites)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return row | {"Peak MB": round(peak / (2**20 if sys.platform == "darwin" else 2**10))}


def table(title: str, cases: Iterable[tuple[Callable[[int], Row], int]]) -> None:
    print(f"\n### {title}\n")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for index, case in enumerate(cases):
            row = pool.submit(measure, *case).result()
            if index == 0:
                print("|", " | ".join(row), "|\n" + "|---" * len(row) + "|")
            texts = (f"{value:.5f}" if isinstance(value, float) else str(value) for value in row.values())
            print("|", " | ".join(texts), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--metabolites", type=int, default=100)
    parser.add_argument("--large", type=int, default=1000, help="metabolites at the far end of `growth`")
    parser.add_argument("--tables", nargs="+", choices=["given", "learnt", "no-graph", "twins", "growth"])
    asked = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    def cases(function: Callable[..., Row], size: int = asked.metabolites, **options: Any) -> list[tuple]:
        return [(partial(function, seed=seed, **options), size) for seed in asked.seeds]

    jobs, sizes = ("simulation", "weak-form fit"), (asked.metabolites, asked.large)
    tables = {
        "given": ("S given, one run", [cases(given, noise=noise) for noise in (0.0, 0.01, 0.05)]),
        "learnt": ("S learnt, ten runs at 1% noise", [cases(learnt)]),
        "no-graph": ("No graph, ten runs at 1% noise", [cases(no_graph)]),
        "twins": ("Duplicate and reverse reactions", [cases(twins, noise=noise) for noise in (0.0, 0.01)]),
        "growth": ("Growth with size, no noise", [cases(growth, n, job=job) for job in jobs for n in sizes]),
    }
    for name in asked.tables or tables:
        title, groups = tables[name]
        table(title, (case for group in groups for case in group))


if __name__ == "__main__":
    main()
