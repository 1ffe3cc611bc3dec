"""A network tied to a data set. It alone knows what the unknowns are.

They are the reactions' own constants, in which the rates are linear, and θ, which holds all the rest.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.expressions import TEMPERATURE, TIME, names
from crninfer.network.model import Network
from crninfer.network.rates import Rates, own_names, traces
from crninfer.network.table import Table
from crninfer.ode.control import AUTO, Control
from crninfer.ode.formulas import Formulas
from crninfer.ode.rates import evaluate_terms
from crninfer.ode.schedule import STEADY
from crninfer.problem import conditions
from crninfer.problem.binding import Binding, Schedule, bind, schedule_of
from crninfer.problem.curves import measured_curves
from crninfer.problem.flaws import (
    START,
    WEIGHED,
    Flaws,
    as_measured,
    scaled,
)
from crninfer.problem.guesses import species_scale
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation
from crninfer.problem.parameters import Parameters, Slot
from crninfer.problem.phases import Phase, overridden
from crninfer.problem.samples import Samples, Timetable
from crninfer.problem.slots import flaw_slots, model_slots
from crninfer.problem.trace import trace

# A reactant counts as used up below this share of its scale: far under any noise, and within the solver's sight.
_TRACE = 1e-5
_WITHOUT_FLAWS = (
    "rates",
    "timetable",
    "scale",
    "traces",
    "known",
    "_slots",
    "natural_k",
    "schedule",
    "_finest",
    "_family",
)


@dataclass(frozen=True, eq=False)
class Problem:
    network: Network
    samples: Samples
    observation: Observation
    initial: InitialValues
    flaws: Flaws = Flaws()
    phases: tuple[Phase, ...] = ()  # one for each run and then the rests; or none, if the runs are ordinary

    def with_flaws(self, flaws: Flaws) -> Problem:
        """Its relatives share whatever the flaws do not change."""
        if flaws not in (family := self._family):
            family[flaws] = replace(self, flaws=flaws)
            vars(family[flaws]).update({name: getattr(self, name) for name in _WITHOUT_FLAWS})
        return family[flaws]

    def with_network(self, network: Network, flaws: Flaws) -> Problem:
        """Other reactions among the same species, on the same scales."""
        other = replace(self, network=network, flaws=flaws)
        vars(other).update(
            {name: getattr(self, name) for name in ("timetable", "scale", "traces", "known", "_finest")}
        )
        return other

    def with_species(self, name: str) -> Problem:
        """With one more species, which is not measured. It starts at zero, unless it is a loading."""
        network, initial = self.network.with_species([name]), self.initial
        values, free = (np.pad(each, ((0, 0), (0, 1))) for each in (initial.values, initial.free))
        rough = np.full(len(values), np.nan)
        if name in self.data.loadings:
            values[:, -1] = rough = conditions.level(self.data, name)
        observation = replace(self.observation, species=network.species)
        other = replace(
            self, network=network, observation=observation, initial=replace(initial, values=values, free=free)
        )
        traces = [(t, np.column_stack([x, np.full(len(x), own)])) for (t, x), own in zip(self.traces, rough)]
        vars(other).update(
            scale=np.append(self.scale, values[:, -1].max() or self.scale.min()), traces=traces
        )
        return other

    @cached_property
    def _family(self) -> dict[Flaws, Problem]:
        return {self.flaws: self}

    @property
    def data(self) -> Dataset:
        return self.samples.data

    @property
    def span(self) -> float:
        return self.samples.span

    @cached_property
    def start_names(self) -> list[str]:
        """The parameters in initial values."""
        formulas = [
            *self.initial.formulas.values(),
            *(x for phase in self.phases for x in phase.starts.values()),
        ]
        return names(*dict.fromkeys(formulas))

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """By each parameter that takes another's place in some phase, that other."""
        return {x: name for phase in self.phases for name, x in phase.overrides.items() if isinstance(x, str)}

    @cached_property
    def overridden(self) -> set[str]:
        return {name for phase in self.phases for name in phase.overrides}

    @property
    def breaks(self) -> bool:
        """Whether the solver meets moments that the data's times do not foretell: events, switches or rests."""
        return bool(self.phases) or len(self.table.events) > 0

    @cached_property
    def rates(self) -> Rates:
        network = self.network
        elsewhere = {*self.observation.names, *self.start_names, *(network.declared if self.phases else ())}
        used = {*self.observation.names, *network.formula_names, *[TEMPERATURE] * bool(network.reference)}
        return Rates.of(network, own_names(network, elsewhere), conditions.varying(self.data, used))

    @property
    def table(self) -> Table:
        return self.rates.table

    @property
    def fixed(self) -> np.ndarray:
        """[reaction] Whether it has no constant of its own to fit. Such a reaction always acts."""
        return self.rates.held

    @cached_property
    def timetable(self) -> Timetable:
        samples, observation, n = self.samples, self.observation, len(self.network.species)
        column = samples.column
        spread = n + len(observation.formulas) + column if observation.spreads else None
        return Timetable.of(samples.start, samples.time, n + column, observation.periods[column], spread)

    @cached_property
    def scale(self) -> np.ndarray:
        """[species] A typical concentration."""
        return species_scale(self.network, self.samples, self.observation, self.initial)

    @cached_property
    def _finest(self) -> np.ndarray:
        """[species] The amount below which errors count in absolute terms."""
        if self.phases:  # scales are only guessed, and such models are written for solvers that resolve 1e-12
            return 1e-4 * np.minimum(self.scale, 1.0)
        # Growth from a small start matters in proportion, so a given amount tightens its own tolerance.
        given = np.where(self.initial.values > 0, self.initial.values, np.nan)
        return 1e-2 * np.fmin(self.scale, np.fmin.reduce(given))

    def control(self, rtol: float, max_steps: int) -> Control:
        ceiling = 1e100 if self.phases else 1e9 * self.scale.max()
        return Control(rtol, rtol * self._finest, ceiling, max_steps, AUTO, self.span)

    @cached_property
    def traces(self) -> list[tuple[np.ndarray, np.ndarray]]:
        return measured_curves(self.network, self.samples, self.observation, self.initial)

    @cached_property
    def known(self) -> dict[str, np.ndarray | float]:
        """By name, whatever formulas need that is not in θ, before any overrides: one value, or one for each run."""
        network = self.network
        return {
            **{name: conditions.level(self.data, name) for name in self.data.conditions},
            **{p.name: p.value for p in network.parameters if p.fixed and p.value is not None},
            **{START + name: x for name, x in zip(network.species, np.nan_to_num(self.initial.values).T)},
            **traces(network.species, self.scale, _TRACE),
        }

    @cached_property
    def _slots(self) -> list[Slot]:
        return model_slots(self)

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters.of(
            [*self._slots, *(flaw_slots(self) if any(self.flaws) else ())], len(self.data.runs)
        )

    @cached_property
    def starts(self) -> dict:
        """By run and species, the formula of each initial value that is more than its start symbol."""
        sources, found = self.parameters.sources, dict(self.initial.formulas)
        for r, i in np.argwhere(self.initial.values * self.flaws.weighed > 0).tolist():
            found[r, i] = scaled(START + (name := self.network.species[i]), WEIGHED + name, sources)
        return found

    @cached_property
    def meanings(self) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray | float]]:
        """By name, [run, and then rest] its place in θ; and its value where it has none."""
        sources = self.parameters.sources
        return overridden(self.phases, sources, self.known) if self.phases else (sources, self.known)

    @cached_property
    def schedule(self) -> Schedule:
        parts = [schedule_of(*each, self.rates) for each in zip(self.data.runs, self.samples.start_times)]
        return Schedule.of(parts + [(0 * parts[0][0], STEADY)] * len(self.phases[len(parts) :]))

    @cached_property
    def binding(self) -> Binding:
        """Its signals are the species, the columns, and the sd of each column if the problem states that."""
        theta, data, observation = self.parameters, self.data, self.observation
        signals = [
            as_measured(f, column, theta.sources) for f, column in zip(observation.formulas, data.columns)
        ]
        starts = dict(self.starts)
        for r, phase in enumerate(self.phases):
            starts |= {(r, i): phase.starts.get(name, phase.after) for name, i in self.network.index.items()}
        signals += observation.spreads
        return bind(
            self.rates,
            signals,
            starts,
            *self.meanings,
            theta.own_start,
            theta.prior,
            self.schedule,
            data.dosed,
        )[0]

    def values(self, theta: np.ndarray) -> dict[str, np.ndarray | float]:
        """By name, everything that a formula may need in the runs but the species, time and own constants."""
        (sources, known), runs, padded = self.meanings, len(self.data.runs), np.append(theta, 0.0)
        found = {name: x[:runs] if isinstance(x, np.ndarray) else x for name, x in known.items()}
        for name, places in sources.items():
            found[name] = np.where(places[:runs] >= 0, padded[places[:runs]], found.get(name, 0.0))
        return found

    def initial_state(self, theta: np.ndarray) -> np.ndarray:
        """[run, species] Without regard to any rest."""
        values = self.values(theta)
        state = np.column_stack([values[START + name] for name in self.network.species])
        if self.starts:
            distinct = list(dict.fromkeys(self.starts.values()))
            found = np.broadcast_to(Formulas(distinct).values(values), (len(state), len(distinct)))
            for (r, i), formula in self.starts.items():
                state[r, i] = found[r, distinct.index(formula)]
        return state

    def traced_starts(self, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[run, species] Where each run starts, after any rest, and [run, species, θ] the slopes of that."""
        runs, n, table = len(self.data.runs), len(self.scale), self.table
        none = np.zeros(runs * n)
        wanted = Timetable.of(n * np.arange(runs + 1), none, np.tile(np.arange(n), runs), none)
        control, reactions = self.control(1e-8, 200_000), np.arange(len(table.k))
        _, values, rows = trace(table, self.binding, wanted, control, reactions, table.k, 0, theta)
        return values.reshape(runs, n), rows[:, : len(theta)].reshape(runs, n, -1)

    def drive(self, run: np.ndarray, elapsed: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inputs and the multipliers of the rates, [point, ·] each, at some points of the runs."""
        rates, time = self.rates, elapsed + self.samples.start_times[run]
        count = len(self.data.runs)
        given = {name: np.broadcast_to(x, count)[run] for name, x in self.values(theta).items()} | {
            TIME: time
        }
        for name in rates.varying[1:]:
            for r, each in enumerate(self.data.runs):
                given[name][run == r] = np.interp(time[run == r], each.times, each.conditions[name])
        found = Formulas([*rates.inputs, *rates.multipliers, TIME]).values(given)
        return found[:, : len(rates.inputs)], found[:, len(rates.inputs) : -1]

    def natural_constants(self, theta: np.ndarray) -> np.ndarray:
        """[reaction] The constant at which it alone would turn over its scarcest species during a run."""
        table, parts = self.table, []
        for r, (times, x) in enumerate(self.traces):
            parts.append(np.column_stack([np.full(len(x), r), times, x])[:: 1 + len(x) // 50])
        points = np.concatenate(parts)
        points = points[:: 1 + len(points) // 400]
        x = np.where(
            np.isnan(points[:, 2:]), self.scale / 2, np.maximum(np.abs(points[:, 2:]), 1e-3 * self.scale)
        )
        if self.network.plain:
            phi = evaluate_terms(table, x, False)[0].mean(axis=0)
        else:  # a negative order makes a few points far faster than the rest
            inputs, multipliers = self.drive(points[:, 0].astype(int), points[:, 1], theta)
            phi = np.abs(
                evaluate_terms(table, np.hstack([x, inputs]), False)[0]
                * multipliers[:, self.rates.multiplier]
            )
            phi = np.nan_to_num(np.minimum(phi, np.quantile(phi, 0.9, axis=0)).mean(axis=0))
        effect = np.abs(table.change) / self.scale[table.change_species]
        fastest = np.maximum.reduceat(effect, table.change_start[:-1].astype(int))
        return 1 / (self.span * np.where(phi > 0, phi, 1.0)[table.term] * fastest)

    @cached_property
    def natural_k(self) -> np.ndarray:
        return self.natural_constants(self.parameters.guess)
