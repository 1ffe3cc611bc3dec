"""One designed run against one random run, by the widths of the intervals that `fit` then gives.

python benchmarks/planning_precision.py --problems 40 --seed 7

A width is that of the logarithm, and a problem's is the geometric mean over its parameters, or that of its target.
"""

import argparse
import time

import numpy as np
import pandas as pd

import crninfer
from crninfer.network.model import Network
from crninfer.studies.planning.design import random_run
from crninfer.studies.recovery.problems import random_network

NOISE, SAMPLES = 0.02, 20


def network(rng: np.random.Generator) -> tuple:
    """The truth, the model, the first runs and any target."""
    made = random_network({"species": int(rng.integers(3, 5)), "runs": 1}, rng)
    first = dict(zip(made.truth.species, made.initial[0]))
    return made.truth, [reaction.equation for reaction in made.truth.reactions], [first], ()


def enzyme(rng: np.random.Generator) -> tuple:
    vmax, km, ki = np.exp(rng.uniform(-0.7, 0.7, 3)) * [0.6, 0.5, 1.0]
    model = ["S -> P; rate = Vmax * S / (Km * (1 + P / Ki) + S)", "efficiency := Vmax / Km"]
    runs = [{"S": 2.0, "P": 0.0}, {"S": 0.7, "P": 0.0}]
    return [*model, f"Vmax = {vmax}", f"Km = {km}", f"Ki = {ki}"], model, runs, ()


def enzyme_target(rng: np.random.Generator) -> tuple:
    return *enzyme(rng)[:3], ["efficiency"]


def temperatures(rng: np.random.Generator) -> tuple:
    k, energies = np.exp(rng.uniform(-0.7, 0.7, 2)) * [0.5, 0.15], rng.uniform(40, 80, 2)
    model = ["A -> B", "B -> C"]
    truth = [
        *(f"{text}; {a}; Ea={b}" for text, a, b in zip(model, k, energies)),
        "reference temperature = 310 K",
    ]
    return truth, model, [{"A": 1.0, "B": 0.0, "C": 0.0, "temperature": t} for t in (300.0, 320.0)], ()


def width(result: crninfer.Result, target: tuple) -> float:
    best = result.best
    plain = [each for each in best.estimates if each.reaction.rate is None]
    listed = [q for q in best.derived if q.name in target] if target else [*plain, *best.parameters]
    # An interval that reaches zero or has no end counts as a factor of a thousand.
    ratios = [min(q.high / q.low, 1e3) if q.high and (q.low or 0) > 0 else 1e3 for q in listed]
    return float(np.exp(np.log(np.log(ratios)).mean()))


def problem(
    truth: Network | list[str], model: list[str], starts: list[dict], target: tuple, rng: np.random.Generator
) -> dict:
    def measured(start: dict, times: np.ndarray) -> tuple[dict, pd.DataFrame]:
        solution = crninfer.simulate(truth, start, times)
        solution.values += rng.normal(0, NOISE, solution.values.shape)
        warmth = {name: x for name, x in start.items() if name == "temperature"}
        return {name: start[name] for name in solution.species}, solution.to_frame().assign(**warmth)

    def fitted(runs: list[tuple[dict, pd.DataFrame]]) -> crninfer.Result:
        data = pd.concat([frame.assign(experiment=f"r{i}") for i, (_, frame) in enumerate(runs)])
        initial = pd.DataFrame([start for start, _ in runs]).assign(experiment=data.experiment.unique())
        return crninfer.fit(data, model, initial=initial, starts=6, workers=1)

    first = [measured(start, np.linspace(0, 8, SAMPLES + 1)[1:]) for start in starts]
    before, began = fitted(first), time.process_time()
    plan = crninfer.design(before, target=target)
    seconds, space = time.process_time() - began, plan.rivals.space
    designed, random = (
        width(fitted([*first, measured(space.values(start), times)]), target)
        for start, times in ((plan.runs[0].start, plan.runs[0].times), random_run(space, rng))
    )
    return {"narrower": designed < random, "ratio": designed / random, "cpu_seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problems", type=int, default=40, help="of each family")
    parser.add_argument("--seed", type=int, default=7)
    given, rows = parser.parse_args(), []
    for f, family in enumerate((network, enzyme, temperatures, enzyme_target)):
        for i in range(given.problems):
            rng = np.random.default_rng([given.seed, f, i])
            rows.append({"family": family.__name__, **problem(*family(rng), rng)})
    table = pd.DataFrame(rows)
    groups = pd.concat([table, table.assign(family="all")]).groupby("family", sort=False)
    summary = groups.agg({"narrower": "mean", "ratio": "median", "cpu_seconds": "mean"})
    print(summary.to_string(float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
