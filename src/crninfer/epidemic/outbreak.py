"""An SIR epidemic as two reactions in a closed population: S + I -> 2 I at β/N, and I -> R at γ."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.errors import InputError, require_choice
from crninfer.fitting.likelihood.noise import Noise, is_estimated
from crninfer.fitting.mechanism import fit_mechanism
from crninfer.fitting.outcome import Outcome
from crninfer.network.expressions import Expression, apply
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.reaction import Reaction, side
from crninfer.parallel import Workers
from crninfer.problem.observe import ObserveLike, observation_of, parse_observe
from crninfer.problem.pose import Measurements
from crninfer.problem.problem import Problem
from crninfer.results.record import Model

SPECIES = ("S", "I", "R")
SUSCEPTIBLE, INFECTED, RECOVERED = range(3)
_NAMES = {
    "S": ("s", "susceptible", "susceptibles"),
    "I": ("i", "infected", "infectious", "infective", "infectives", "active", "active cases", "prevalence"),
    "R": ("r", "recovered", "removed"),
    "new": ("new", "new cases", "daily cases", "weekly cases", "incidence", "new infections"),
    "cumulative": ("cumulative", "cumulative cases", "total cases"),
}
_COUNTS = {"current": "I", "new": "new", "cumulative": "cumulative"}
_EVER_INFECTED = "I + R"
_UNEVEN = 0.15  # by how much two periods may differ, as months do by a tenth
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
    cumulative: tuple[str, ...] = ()  # the columns that count all cases so far

    @classmethod
    def of(
        cls,
        data: Dataset,
        population: float,
        gamma: float | None = None,
        observe: ObserveLike = None,
        counts: str | None = None,
    ) -> Outbreak:
        """`counts` says what a column counts where its name does not."""
        for name, value in (("population", population), ("gamma", 1.0 if gamma is None else gamma)):
            if not isinstance(value, int | float | np.number) or not 0 < value < math.inf:
                raise InputError(f"{name} must be a positive number, not {value!r}.")
        require_choice("counts", counts or "new", _COUNTS)
        signals = parse_observe(observe, data)
        kinds = _kinds(data, signals, counts)
        signals |= {column: kind if kind in SPECIES else _EVER_INFECTED for column, kind in kinds.items()}
        periods = {column: _period(data, column) for column, kind in kinds.items() if kind == "new"}
        measured = replace(
            Measurements.of(data, signals, sir_network(population, None, None)), periods=periods
        )
        direct = observation_of(measured.data, signals, SPECIES, periods).direct
        cumulative = tuple(column for column, kind in kinds.items() if kind == "cumulative")
        outbreak = cls(measured, float(population), gamma and float(gamma), direct, cumulative)
        outbreak._check()
        return outbreak

    @property
    def data(self) -> Dataset:
        return self.measured.data

    def counts(self, compartment: int) -> np.ndarray:
        """[row] NaN where a compartment was not counted."""
        run = self.data.runs[0]
        if compartment not in self.direct:
            return np.full(len(run.times), np.nan)
        column, coefficient = self.direct[compartment]
        return run.measured[:, column] / coefficient

    def pose(self) -> Problem:
        """Start at the first sample or period. Unless S and I are both counted, one of them is everyone else."""
        population, data = self.population, self.data
        rest = next((SPECIES[i] for i in (SUSCEPTIBLE, INFECTED) if i not in self.direct), None)
        initial: dict[str, Expression | None] = {
            "S": None,
            "I": None,
            "R": None if RECOVERED in self.direct else 0.0,
        }
        starts = []
        if rest is not None:
            others = [name for name in SPECIES if name != rest and initial[name] is None]
            initial |= {name: f"{name}_start" for name in others} | {rest: "N"}
            for name in others:
                initial[rest] = apply("-", initial[rest] or 0.0, f"{name}_start")
                counted = (
                    self.counts(SPECIES.index(name))
                    if SPECIES.index(name) in self.direct
                    else data.runs[0].values.T[0]
                )
                guess = np.clip(counted[np.isfinite(counted)][0], 1e-7 * population, 0.999 * population)
                starts.append(Parameter(f"{name}_start", float(guess), high=population))
        elif "R" in self.measured.species:
            initial["R"] = None
        infection, recovery = (
            Reaction(side("SI"), side("II"), constant="k"),
            Reaction(side("I"), side("R"), constant="gamma"),
        )
        beta, gamma = apply("*", "N", "k"), Parameter("gamma", self.gamma, fixed=self.gamma is not None)
        derived = ("beta", beta), ("R0", apply("/", beta, "gamma"))
        network = Network(
            SPECIES, (infection, recovery), (gamma, Parameter("N", population, fixed=True), *starts), derived
        )
        start = data.runs[0].times[0] - max(self.measured.periods.values(), default=0.0)
        return self.measured.pose(network, initial, float(start))

    def increments(self) -> Outbreak | None:
        """A running total as the new cases of each period, if that is what the data are.

        Each total carries the errors of all before it, so a fit to the totals is far too sure of itself.
        One that ever falls was measured afresh each time, and has errors of its own.
        """
        data, run = self.data, self.data.runs[0]
        if data.columns != self.cumulative or run.censored is not None:
            return None
        counted = np.isfinite(run.values[:, 0])
        times, new = run.times[counted], np.diff(run.values[counted], axis=0)
        gaps = np.diff(times)
        if len(gaps) < 4 or (new < 0).any() or not gaps.all() or not counted[0]:
            return None
        regular = np.abs(gaps / gaps[0] - 1) < _UNEVEN
        if regular.mean() < 0.7:  # each uneven gap is lost
            return None
        steps = replace(run, times=times[1:][regular], values=new[regular], conditions={})
        measured = Measurements.of(replace(data, runs=(steps,)), self.measured.signals, screen=False)
        return replace(self, measured=replace(measured, periods={data.columns[0]: float(gaps[0])}))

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
        for name in self.measured.periods:
            if (cases := np.nansum(run.measured[:, data.columns.index(name)])) > _EXCESS * population:
                raise InputError(
                    f"{data.source}: the new cases in {name!r} add up to {cases:.3g}, which is more than "
                    "the population. Give --counts cumulative or current."
                )
        for name in self.cumulative:
            values = run.measured[:, data.columns.index(name)]
            if np.nanmin(values - np.fmax.accumulate(values)) < -0.5 * np.nanmax(values):
                raise InputError(
                    f"{data.source}: {name!r} falls, so it is not cumulative. Give --counts new or current."
                )
        totals = sum(map(self.counts, range(3)), np.zeros(1))
        totals = totals[np.isfinite(totals)]
        if len(totals) and abs(np.median(totals) / population - 1) > 0.2:
            raise InputError(
                f"{data.source}: S + I + R is about {np.median(totals):g}, but N is {population:g}."
            )
        shares = np.nanmax(run.values) < _EXCESS and np.nan_to_num(run.values % 1).any()
        if self.direct and shares and population > 10:
            raise InputError(f"{data.source}: these are shares, not counts. Give a population of 1.")


def _kinds(data: Dataset, explained: Iterable[str], counts: str | None) -> dict[str, str]:
    """What each column counts: a compartment, new cases or cumulative cases."""
    named: dict[str, str] = {}
    for column in (column for column in data.columns if column not in explained):
        word = " ".join(re.split(r"[\s_.-]+", column.casefold()))
        found = next((name for name, words in _NAMES.items() if word in words), counts and _COUNTS[counts])
        if not found:
            raise InputError(
                f"{data.source}: what does column {column!r} count? Give --counts new for new cases in each period, "
                "--counts cumulative for all cases so far, or --counts current for those infectious at each time. "
                "Or drop it with --ignore, or give a formula with --observe."
            )
        if twin := next((other for other in named if named[other] == found), None):
            raise InputError(f"{data.source}: both {twin!r} and {column!r} count {found}; --ignore one.")
        named[column] = found
    return named


def _period(data: Dataset, column: str) -> float:
    """The time over which each count of new cases was gathered. A longer gap is a missing count."""
    gaps = np.diff(np.unique(data.runs[0].times))
    period = float(np.median(gaps)) if len(gaps) else 1.0
    if np.abs(gaps / period - np.maximum(np.round(gaps / period), 1)).max(initial=0.0) > _UNEVEN:
        raise InputError(
            f"{data.source}: new cases in {column!r} need periods of one length. "
            "Add them up, and give --counts cumulative."
        )
    return period


def _fit_counts(problem: Problem, noise: Noise, seed: int, workers: Workers) -> Outcome:
    """Errors of counts nearly always grow with them, so that need only win by AIC, and in a fit of its own.

    The residuals of a short series that was fitted with one sd seldom show it.
    """
    even = fit_mechanism(problem, noise, None, seed, workers)
    if noise.model != "species" or noise.known.any() or even.noise.share:
        return even
    growing = fit_mechanism(problem, replace(noise, model="proportional"), None, seed, workers)
    gain = growing.networks[0].log_likelihood - even.networks[0].log_likelihood
    return growing if gain > 1 else even


def fit_outbreak(outbreak: Outbreak, problem: Problem, noise: Noise, seed: int, workers: Workers) -> Outcome:
    """The maximum-likelihood fit, with β, γ and R0 in its extras."""
    notes: tuple[str, ...] = ()
    if is_estimated(noise.model) and not noise.known.any() and (increments := outbreak.increments()):
        problem = increments.pose()
        noise = Noise.of(problem.samples, noise.model, "auto" if noise.may_correlate else "none")
        noise = replace(noise, flaws=())
        notes = (
            f"{outbreak.cumulative[0]} is a running total, so the fit and its noise are of its increases.",
        )
    outcome = _fit_counts(problem, noise, seed, workers)
    model = _in_people(outcome.networks[0])
    if "R" not in outbreak.measured.species:
        model.initial[0, RECOVERED] = max(outbreak.population - model.initial[0, :RECOVERED].sum(), 0.0)
    found = {each.name: (each.value, each.low, each.high) for each in (*model.parameters, *model.derived)}
    return replace(outcome, networks=(model,), notes=(*outcome.notes, *notes), extras=rates_of(found))


def _in_people(model: Model) -> Model:
    """Counts have no unit in the data, and would be called concentrations."""

    def renamed(quantities: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(each, unit=each.unit.replace("conc", "people")) for each in quantities)

    parameters, derived = renamed(model.parameters), renamed(model.derived)
    return replace(model, estimates=renamed(model.estimates), parameters=parameters, derived=derived)


def rates_of(found: Mapping[str, tuple[float | None, ...]]) -> dict[str, float | None]:
    """β, γ and R0, each from its value and its limits."""
    ends = ("", "_low", "_high")
    return {name + end: value for name in ("beta", "gamma", "R0") for end, value in zip(ends, found[name])}
