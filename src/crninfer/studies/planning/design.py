"""One designed run against one random run of the same cost, on simulated problems that are left in doubt."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd

from crninfer.errors import InputError
from crninfer.ode.simulate import simulate
from crninfer.planning.kinetics.design import Design, design
from crninfer.planning.kinetics.sampling import Sampling
from crninfer.planning.runs.space import Space
from crninfer.results.record import Record
from crninfer.studies.metrics import signed_terms
from crninfer.studies.recovery.problems import Simulation, random_network

type Infer = Callable[..., Record]
"""`crninfer.infer`, which lies in a layer above this one."""

IN_DOUBT, SETTLED = 0.7, 0.9
_PATIENCE = 50  # problems drawn for each one that is wanted


@dataclass(frozen=True, eq=False)
class Laboratory:
    """Holds the truth, and lets nothing but noisy measurements out."""

    problem: Simulation
    noise: float

    def run(self, name: str, start: np.ndarray, times: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        """The first row is the starting values as weighed out, as on a sheet."""
        solution = simulate(self.problem.truth, start, np.append(0.0, times))
        solution.values[1:] += rng.normal(0, self.noise, solution.values[1:].shape)
        return solution.to_frame().assign(experiment=name)

    def belief(self, record: Record) -> float:
        """The probability that a result gives to the true rate equations."""
        true = signed_terms(self.problem.truth.reactions)
        networks = (m for m in record.networks if signed_terms(m.network.reactions) == true)
        return sum(model.probability or 0.0 for model in networks)


def _analyse(infer: Infer, runs: list[pd.DataFrame]) -> Record:
    initial = pd.concat(run.head(1) for run in runs).drop(columns="time")
    return infer(pd.concat(runs, ignore_index=True), initial=initial, workers=1)


def _first_runs(
    infer: Infer, species: int, noise: float, samples: int, seed: int
) -> Iterator[tuple[Laboratory, pd.DataFrame, Record]]:
    """Random networks, each with one run and what is inferred from it."""
    for index in count():
        rng = np.random.default_rng([seed, species, index])
        lab = Laboratory(random_network({"species": species, "runs": 1}, rng), noise)
        times = np.linspace(0, lab.problem.times[-1], samples + 1)[1:]
        first = lab.run("first", lab.problem.initial[0], times, rng)
        yield lab, first, _analyse(infer, [first])


def random_run(space: Space, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """With a design's ranges, duration and number of samples, but uniform values and evenly spaced times."""
    sampling = Sampling.of(space, None, None)
    return rng.uniform(space.low, space.high), np.linspace(0, sampling.duration, sampling.samples + 1)[1:]


def compare(
    infer: Infer, species: int, noise: float, samples: int, problems: int, seed: int
) -> tuple[pd.DataFrame, Design]:
    """A row for each problem, and the first problem's design."""
    drawn = enumerate(islice(_first_runs(infer, species, noise, samples, seed), _PATIENCE * problems))
    cases = ((index, *case) for index, case in drawn if (case[2].best.probability or 1.0) < IN_DOUBT)
    rows: list[dict[str, Any]] = []
    plans = []
    for index, lab, first, before in islice(cases, problems):
        began = time.process_time()
        plans.append(design(before))
        seconds = time.process_time() - began
        rng = np.random.default_rng([seed, species, index, 1])
        arms = {"designed": (plans[-1].runs[0].start, plans[-1].runs[0].times)}
        arms["random"] = random_run(plans[-1].rivals.space, rng)
        row = {
            "species": species,
            "problem": index,
            "best": before.best.probability,
            "before": lab.belief(before),
        }
        for arm, (start, times) in arms.items():
            row[arm] = lab.belief(_analyse(infer, [first, lab.run(arm, start, times, rng)]))
        rows.append(row | {"cpu_seconds": seconds})
    if not rows:
        raise InputError(f"At a noise of {noise:g}, one run leaves no problem in doubt; raise the noise.")
    return pd.DataFrame(rows), plans[0]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """How many problems each kind of run leaves with the true network under probability 0.9, and 0.5."""
    under = {f"{arm}<{bar}": table[arm] < bar for bar in (SETTLED, 0.5) for arm in ("designed", "random")}
    counts = pd.DataFrame({"problems": 1, **under}).groupby(table.species).sum()
    return counts.assign(cpu_seconds=table.groupby("species").cpu_seconds.mean()).reset_index()
