"""How `fit` and `infer` grow with the runs, the samples and the species. The networks are random, at 2% noise."""

import json
import resource
from dataclasses import replace

import numpy as np
import pandas as pd
from timing import duration, header, row

import crninfer
from crninfer.network.model import Network
from crninfer.studies.defaults import trials
from crninfer.studies.defaults.suites import NOISE
from crninfer.studies.recovery.problems import random_network

_COLUMNS = (
    "Species",
    "Runs",
    "Samples",
    "Cases",
    "Exact",
    "Invented",
    "Median",
    "Longest",
    "Peak memory so far",
)


def made(species: int, runs: int, samples: int, *key: int) -> tuple[Network, pd.DataFrame, pd.DataFrame]:
    """The true network, which depends on `key` and the species alone; its data; and the initial values."""
    rng = np.random.default_rng([species, *key])
    problem = random_network({"species": species, "reactions": round(1.2 * species), "runs": runs}, rng)
    problem = replace(problem, times=np.linspace(0, problem.times[-1], samples))
    clean = np.array([crninfer.simulate(problem.truth, x0, problem.times).values for x0 in problem.initial])
    noisy = rng.normal(clean, NOISE * clean.max(axis=(0, 1)))
    return problem.truth, *trials.as_tables(problem.truth.species, problem.times, noisy, problem.initial)


def runs(seed: int) -> None:
    header("Many runs of 4 species", "Call", "Runs", "CPU time", "result.json")
    for call in (crninfer.fit, crninfer.infer):
        for count in (5, 50, 500):
            truth, data, initial = made(4, count, 41, seed)
            given = [[reaction.equation for reaction in truth.reactions]] * (call is crninfer.fit)
            result, cost = trials.timed(call, data, *given, initial=initial)
            size = f"{len(json.dumps(result.to_dict())) / 1e6:.1f} MB"
            if count > 5:  # the first call loads the kernels
                row([f"`{call.__name__}`", count, duration(cost["cpu_seconds"]), size])


def _inferred(species: int, count: int, samples: int, cases: int, seed: int) -> None:
    found = []
    for case in range(cases):
        truth, data, initial = made(species, count, samples, seed, case)
        result, cost = trials.timed(crninfer.infer, data, initial=initial)
        found.append(trials.score_network(result, truth) | cost)
    table, peak = pd.DataFrame(found), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    seconds = map(duration, table["cpu_seconds"].agg(["median", "max"]))
    counts = table[["exact", "invented"]].sum()
    row([species, count, f"{samples:,}", cases, *counts, *seconds, f"{peak:.1f} GB"])


def species(seed: int) -> None:
    header("`infer` with no list of candidates", *_COLUMNS)
    for size in ((15, 12, 41, 5), (19, 5, 41, 10), (30, 12, 41, 5)):
        _inferred(*size, seed)


def single(seed: int) -> None:
    header("`infer` on one run", *_COLUMNS)
    for size in ((4, 1, 41, 30), (6, 1, 41, 30), (10, 1, 1_000, 1), (10, 1, 10_000, 1)):
        _inferred(*size, seed)
