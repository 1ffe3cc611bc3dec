"""Default inference on clean data: the published case study, and random networks of three sizes."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from crninfer.ode.simulate import simulate
from crninfer.studies.defaults import trials
from crninfer.studies.defaults.trials import Call, Row
from crninfer.studies.recovery.problems import Simulation, case_study, random_network

RANDOM = {
    "small": {"species": 4, "reactions": 4, "runs": 3},
    "medium": {"species": 6, "reactions": 6, "runs": 4},
    "large": {"species": 10, "reactions": 12, "runs": 8},
}
NOISE = 0.02  # of each column's largest value, in a random network
_STUDY_NOISE, _STUDY_CONSTANTS = 0.01, (0.1, 0.3, 1, 3, 10)  # as published
_RECIPE = {"penalty": "log-l1", "optimiser": "bfgs", "raw_units": True, "noise": _STUDY_NOISE}


def _problem(suite: str, case: int, rng: np.random.Generator) -> Simulation:
    if suite in RANDOM:
        return random_network(RANDOM[suite], rng)
    row, column = divmod((case - 1) % 25, 5)
    return case_study({"k1": _STUDY_CONSTANTS[row], "k18": _STUDY_CONSTANTS[column]}, rng)


def _trial(infer: Call, suite: str, case: int, seed: int) -> Row:
    rng = trials.stream(suite if suite in RANDOM else "study", case, seed)  # `recipe` sees the same data
    made = _problem(suite, case, rng)
    clean = np.array([simulate(made.truth, start, made.times).values for start in made.initial])
    sd = NOISE * clean.max(axis=(0, 1)) if suite in RANDOM else _STUDY_NOISE
    data, initial = trials.as_tables(made.truth.species, made.times, rng.normal(clean, sd), made.initial)
    options = (
        {} if suite in RANDOM else {"candidates": made.candidates} | (_RECIPE if suite == "recipe" else {})
    )
    result, run = trials.timed(infer, data, initial=initial, **options)
    return {"suite": suite, "case": case, "seed": seed} | trials.score_network(result, made.truth) | run


def run_cases(infer: Call, suite: str, cases: Iterable[int], seed: int) -> pd.DataFrame:
    return pd.DataFrame([_trial(infer, suite, case, seed) for case in cases])
