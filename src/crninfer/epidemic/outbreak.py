"""An SIR epidemic as two reactions in a closed population: S + I -> 2 I at β/N, and I -> R at γ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.read import DataLike, read_data
from crninfer.epidemic.sir_closed import Closed
from crninfer.errors import ComputationError, InputError
from crninfer.fitting.assessment.intervals import Interval
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.mechanism import DEFAULT_STARTS, conclude, descend
from crninfer.fitting.models import curvature_of
from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.optimisers.starts import generator, informed_starts, random_start
from crninfer.fitting.outcome import Outcome
from crninfer.fitting.preparation import Measurements
from crninfer.fitting.residuals.shooting import Shooting
from crninfer.network.model import Network, Reaction, side
from crninfer.parallel import Workers
from crninfer.problem.observe import ObserveLike, observation_of, parse_observe
from crninfer.results.record import Model

SPECIES = ("S", "I", "R")
SUSCEPTIBLE, INFECTED, RECOVERED = range(3)
_NAMES = {
    "S": ("s", "susceptible", "susceptibles"),
    "I": ("i", "infected", "infectious", "infective", "infectives", "cases", "active"),
    "R": ("r", "recovered", "removed"),
}
_EXCESS = 1.5  # no noise takes a count this far over the population


def sir_network(population: float, beta: float | None, gamma: float | None) -> Network:
    """The two reactions. A given γ is fixed."""
    infection = Reaction(side("SI"), side("II"), None if beta is None else beta / population)
    return Network(SPECIES, (infection, Reaction(side("I"), side("R"), gamma, fixed=gamma is not None)))


@dataclass(frozen=True, eq=False)
class Outbreak:
    """Counts over time in one population."""

    measured: Measurements
    population: float
    gamma: float | None
    direct: dict[int, tuple[int, float]]  # for each compartment that is counted: its column and coefficient

    @classmethod
    def of(
        cls,
        source: DataLike,
        population: float,
        gamma: float | None = None,
        ignore: Iterable[str] = (),
        observe: ObserveLike = None,
    ) -> "Outbreak":
        for name, value in (("population", population), ("gamma", 1.0 if gamma is None else gamma)):
            if not isinstance(value, int | float | np.number) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        data = read_data(source, ignore)
        signals = parse_observe(observe, data)
        named = _compartments(data, signals)
        measured = Measurements.of(data, observe=named)
        measured = replace(measured, signals=measured.signals | signals)
        direct = observation_of(data, measured.signals, SPECIES).direct
        outbreak = cls(measured, float(population), gamma and float(gamma), direct)
        outbreak._check()
        return outbreak

    @property
    def data(self) -> Dataset:
        return self.measured.data

    @property
    def notes(self) -> list[str]:
        return [
            f"Took {column!r} as the number who are infectious at each time, not as new or cumulative cases."
            for compartment, (index, _) in self.direct.items()
            if compartment == INFECTED and (column := self.data.columns[index]).casefold() == "cases"
        ]

    def counts(self, compartment: int) -> np.ndarray:
        """[row] NaN where a compartment was not counted."""
        run = self.data.runs[0]
        if compartment not in self.direct:
            return np.full(len(run.times), np.nan)
        column, coefficient = self.direct[compartment]
        return run.measured[:, column] / coefficient

    @property
    def remainder(self) -> int | None:
        """The compartment that starts with everyone else, unless both S and I are counted."""
        return next((i for i in (SUSCEPTIBLE, INFECTED) if i not in self.direct), None)

    def pose(self, noise: str | float = "species", correlation: str = "auto") -> Noise:
        """Start at the first sample, with nobody recovered unless the counts say otherwise."""
        initial: dict[str, float | None] = {"S": None, "I": None, "R": None}
        if RECOVERED not in self.direct and (self.remainder is not None or "R" not in self.measured.species):
            initial["R"] = 0.0
        network, start = sir_network(self.population, None, self.gamma), self.data.runs[0].times[0]
        return self.measured.pose(network, initial, float(start), noise, correlation)

    def _check(self) -> None:
        data, population = self.data, self.population
        if len(data.runs) > 1:
            raise InputError(f"{data.source}: there are {len(data.runs)} runs. Fit one outbreak at a time.")
        run = data.runs[0]
        if len(np.unique(run.times)) < 4:
            raise InputError(f"{data.source}: an epidemic curve needs counts at four times or more.")
        if not (np.fmax.reduce(run.values) > np.fmin.reduce(run.values)).any():
            raise InputError(f"{data.source}: the counts never change, so there is no outbreak to fit.")
        for compartment, (column, _) in self.direct.items():
            counts, where = self.counts(compartment), f"{data.source}, column {data.columns[column]!r}"
            if (over := counts > _EXCESS * population).any():
                raise InputError(
                    f"{where}: {counts[over][0]:g} at time {run.times[over][0]:g} is more than "
                    f"the population of {population:g}."
                )
            if compartment == INFECTED and not (counts > 0).any():
                raise InputError(f"{where}: nobody is ever infected.")
        totals = sum(map(self.counts, range(3)), np.zeros(1))
        totals = totals[np.isfinite(totals)]
        if len(totals) and abs(np.median(totals) / population - 1) > 0.2:
            raise InputError(
                f"{data.source}: S + I + R is about {np.median(totals):g}, but N is {population:g}."
            )
        shares = np.nanmax(run.values) < _EXCESS and np.nan_to_num(run.values % 1).any()
        if self.direct and shares and population > 10:
            raise InputError(f"{data.source}: these are shares, not counts. Give a population of 1.")


def _compartments(data: Dataset, explained: Iterable[str]) -> dict[str, str]:
    """The compartment that each column's name stands for."""
    named: dict[str, str] = {}
    for column in (column for column in data.columns if column not in explained):
        found = next((name for name, words in _NAMES.items() if column.casefold() in words), None)
        if found is None:
            raise InputError(
                f"{data.source}: column {column!r} is not S, I or R. Drop it with --ignore, "
                f"or say what it counts with --observe '{column} = I'."
            )
        if twin := next((other for other in named if named[other] == found), None):
            raise InputError(f"{data.source}: both {twin!r} and {column!r} count {found}; --ignore one.")
        named[column] = found
    return named


def fit_outbreak(outbreak: Outbreak, noise: Noise, seed: int, workers: Workers) -> Outcome:
    """The maximum-likelihood fit, with β, γ and R0 in its extras."""
    problem, population, rest = noise.problem, outbreak.population, outbreak.remainder
    shooting = Shooting(problem, noise, 1e-6) if rest is None else Closed.of(noise, rest, population)
    posed, rows = shooting.problem, np.flatnonzero(~problem.fixed)
    starts = informed_starts(posed, rows)
    starts += [random_start(posed, rows, generator(seed, i)) for i in range(len(starts), DEFAULT_STARTS)]
    if isinstance(shooting, Closed):
        fits = shooting.search(starts, workers)
    else:
        fits = workers.map(lambda start: descend(shooting, start), starts, "Fitting")
    best = min(fits, key=lambda fit: fit.deviance)
    if best.status == FAILED:
        raise ComputationError(f"None of the {len(fits)} starts could be integrated.")
    outcome = conclude(shooting, best, workers)
    model = outcome.networks[0]
    if isinstance(shooting, Closed):
        model = shooting.completed(model)
    elif "R" not in outbreak.measured.species:
        model.initial[0, RECOVERED] = max(population - model.initial[0].sum(), 0.0)
    quantile = curvature_of(shooting.noise, best, shooting.information(best)).quantile
    rates = rates_of(model, population, _ratio_interval(model, quantile, population))
    return replace(outcome, networks=(model,), extras=rates)


def _ratio_interval(model: Model, quantile: float, population: float) -> Interval:
    """By the delta method in ln R0 where both rates are well determined, and otherwise from their limits."""
    infection, recovery = model.estimates
    tight = all(each.low and each.high and each.high < 2.5 * each.low for each in model.estimates)
    if tight and infection.status == recovery.status == "estimated" and model.spread is not None:
        k = np.array([each.reaction.k for each in model.estimates], float)
        width = quantile * np.linalg.norm(model.spread[:, :2] @ (np.array([1, -1]) / k))
        low, high = population * k[0] / k[1] * np.exp([-width, width])
        return float(low), float(high)
    return _ratio(infection.low, recovery.high, population), _ratio(infection.high, recovery.low, population)


def _ratio(k: float | None, gamma: float | None, population: float) -> float | None:
    return None if k is None or not gamma else population * k / gamma


def rates_of(model: Model, population: float, r0: Interval | None) -> dict[str, float | None]:
    """β, γ and R0 with their limits, which are all None for a method that has no intervals."""
    infection, recovery = model.estimates
    k, gamma = infection.reaction.k, recovery.reaction.k
    found = {
        "beta": [_ratio(value, 1.0, population) for value in (k, infection.low, infection.high)],
        "gamma": [gamma, *((recovery.low, recovery.high) if r0 else (None, None))],
        "R0": [_ratio(k, gamma, population), *(r0 or (None, None))],
    }
    return {name + end: value for name in found for end, value in zip(("", "_low", "_high"), found[name])}
