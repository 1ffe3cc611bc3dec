"""Both SIR methods on simulated epidemics."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from crninfer.epidemic.outbreak import sir_network
from crninfer.errors import ComputationError
from crninfer.ode.simulate import simulate
from crninfer.results.predict import roll
from crninfer.results.record import Record

POPULATION, GAMMA, FIRST_INFECTED = 1e6, 0.1, 100.0
TIMES = np.linspace(0, 160, 101)
TABLES = ("estimates", "curves", "training")


@dataclass(frozen=True)
class Epidemic:
    """The setting of Grimm et al. (2021), with log-normal noise of relative size `noise`."""

    beta: float
    noise: float
    seed: int

    def counts(self) -> pd.DataFrame:
        network = sir_network(POPULATION, self.beta, GAMMA)
        start = [POPULATION - FIRST_INFECTED, FIRST_INFECTED, 0]
        counts = simulate(network, start, TIMES, rtol=1e-10).to_frame()[["time", "S", "I"]]
        rng = np.random.default_rng([self.seed, round(1e6 * self.beta)])
        counts[["S", "I"]] *= np.exp(rng.normal(0, self.noise, (len(TIMES), 2)))
        return counts


def estimate(
    sir: Callable[..., Record], epidemic: Epidemic, method: str, **options: Any
) -> dict[str, pd.DataFrame]:
    """One method's rows of each table, from `crninfer.sir`. A failed training is a row with no estimate."""
    counts, began = epidemic.counts(), time.process_time()
    labels = asdict(epidemic) | {"method": method}
    row = dict.fromkeys(("estimate", "low", "high", "error"), np.nan) | {"failure": ""}
    curves, training = counts.rename(columns={"I": "counted"})[["time", "counted"]].assign(fitted=np.nan), {}
    try:
        result = sir(counts, POPULATION, GAMMA, method, epidemic.seed, workers=1, **options)
    except ComputationError as error:
        row |= {"failure": str(error)}
    else:
        found = np.array([result.extras[key] for key in ("beta", "beta_low", "beta_high")], float)
        row |= dict(zip(("estimate", "low", "high"), found)) | {"error": abs(found[0] - epidemic.beta)}
        training = result.extras.get("training", {})
        learnt = np.interp(TIMES, training["time"], training["I"]) if training else None
        curves["fitted"] = roll(result, result.best, TIMES).values[:, 1] if learnt is None else learnt
    steps = pd.DataFrame(
        {"step": training.get("step", []), "estimate": training.get("beta", [])}, dtype=float
    )
    tables = pd.DataFrame([row | {"cpu_seconds": time.process_time() - began}]), curves, steps
    return {name: table.assign(**labels) for name, table in zip(TABLES, tables)}


def both_methods(sir: Callable[..., Record], epidemic: Epidemic, steps: int) -> dict[str, pd.DataFrame]:
    """Both are told that the noise grows with the counts: the network assumes so by taking logarithms."""
    sir(epidemic.counts(), POPULATION, GAMMA, workers=1)  # loads the kernels, which is not the method's time
    parts = estimate(sir, epidemic, "ode", noise="proportional"), estimate(sir, epidemic, "pinn", steps=steps)
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in TABLES}
