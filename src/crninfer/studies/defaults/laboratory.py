"""Default inference and fitting on the small suite's networks, with a laboratory's errors in the data."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from crninfer.ode.simulate import simulate
from crninfer.studies.defaults import trials
from crninfer.studies.defaults.suites import NOISE, RANDOM
from crninfer.studies.defaults.trials import Call, Row
from crninfer.studies.recovery.problems import Simulation, random_network

USUAL = {
    "weighing": 0.03,  # the sd of each starting amount, as a share
    "speed": 0.1,  # the sd of the log of a factor on all of a run's rates
    "delay": 0.15,  # the most time that passes before a run's clock starts; a run lasts 8
    "calibration": 0.05,  # the sd of a factor on each column
    "aliquot": 0.05,  # the sd of a factor on all columns of a sample
    "baseline": 0.03,  # the sd of each column's offset, as a share of its largest value
    "outliers": 0.01,  # the share of values that are off by 8 to 20 sd
}


def sizes_of(flaw: str, size: float) -> dict[str, float]:
    """`all` has every error at half its size, and `none` has none."""
    return {name: usual * size * (0.5 if flaw == "all" else flaw == name) for name, usual in USUAL.items()}


def measure(made: Simulation, sizes: Mapping[str, float], rng: np.random.Generator) -> np.ndarray:
    """[run, time, species]. It draws the same numbers at any sizes, so the flaws of a case are paired."""
    runs, columns = made.initial.shape

    def factors(flaw: str, *shape: int) -> np.ndarray:
        return np.exp(sizes[flaw] * rng.standard_normal(shape))

    amounts = made.initial * factors("weighing", runs, columns)
    clocks = (made.times + sizes["delay"] * rng.random((runs, 1))) * factors("speed", runs, 1)
    true = np.array(
        [simulate(made.truth, x0, np.r_[0, clock]).values[1:] for x0, clock in zip(amounts, clocks)]
    )
    largest = true.max(axis=(0, 1))
    errors = rng.standard_normal(true.shape)
    wild = np.copysign(rng.uniform(8, 20, true.shape), errors)
    errors = np.where(rng.random(true.shape) < sizes["outliers"], wild, errors)
    signal = true * factors("calibration", columns) * factors("aliquot", runs, len(made.times), 1)
    return signal + largest * (sizes["baseline"] * rng.standard_normal(columns) + NOISE * errors)


def _share_inside(fit: Call, made: Simulation, data: pd.DataFrame, initial: pd.DataFrame) -> float:
    """Of the true constants, in the 95% intervals of a fit that is given the reactions alone."""
    true = {reaction.equation: reaction.k or 0.0 for reaction in made.truth.reactions}
    result, _ = trials.timed(fit, data, list(true), initial=initial)
    found = result.best.estimates if result else ()
    return sum((e.low or 0) <= true[e.reaction.equation] <= (e.high or np.inf) for e in found) / len(true)


def _trial(infer: Call, fit: Call, flaw: str, size: float, case: int, seed: int) -> Row:
    rng = trials.stream("laboratory", case, seed)
    made = random_network(RANDOM["small"], rng)
    values = measure(made, sizes_of(flaw, size), rng)
    data, initial = trials.as_tables(made.truth.species, made.times, values, made.initial)
    result, run = trials.timed(infer, data, initial=initial)
    scores = trials.score_network(result, made.truth) | {"intervals": _share_inside(fit, made, data, initial)}
    return {"flaw": flaw, "size": size, "case": case, "seed": seed} | scores | run


def run_cases(
    infer: Call, fit: Call, flaw: str, size: float, cases: Iterable[int], seed: int
) -> pd.DataFrame:
    return pd.DataFrame([_trial(infer, fit, flaw, size, case, seed) for case in cases])
