"""A network tied to a data set. It alone knows what the unknowns are.

They are the reactions' own constants, in which the rates are linear, and θ, which holds all the rest.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.expressions import TEMPERATURE, TIME, names
from crninfer.network.model import Network
from crninfer.network.rates import Rates, own_names
from crninfer.network.table import Table
from crninfer.ode.formulas import Formulas
from crninfer.ode.rates import evaluate_terms
from crninfer.ode.setting import traces
from crninfer.problem import conditions
from crninfer.problem.binding import Binding, bind
from crninfer.problem.flaws import DELAY, GAIN, OFFSET, SPEED, START, WEIGHED, Flaws, as_measured, scaled
from crninfer.problem.guesses import named_slots, species_scale
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation
from crninfer.problem.parameters import Parameters, Role, Slot
from crninfer.problem.samples import Samples, Timetable

# A reactant counts as used up below this share of its scale: far under any noise, and within the solver's sight.
_TRACE = 1e-5
_WITHOUT_FLAWS = ("rates", "timetable", "scale", "traces", "known", "_slots", "natural_k", "_family")


@dataclass(frozen=True, eq=False)
class Problem:
    network: Network
    samples: Samples
    observation: Observation
    initial: InitialValues
    flaws: Flaws = Flaws()

    def with_flaws(self, flaws: Flaws) -> "Problem":
        """Its relatives share whatever the flaws do not change."""
        if flaws not in (family := self._family):
            family[flaws] = replace(self, flaws=flaws)
            vars(family[flaws]).update({name: getattr(self, name) for name in _WITHOUT_FLAWS})
        return family[flaws]

    def with_network(self, network: Network, flaws: Flaws) -> "Problem":
        """Other reactions among the same species, on the same scales."""
        other = replace(self, network=network, flaws=flaws)
        vars(other).update({name: getattr(self, name) for name in ("timetable", "scale", "traces", "known")})
        return other

    def with_species(self, name: str) -> "Problem":
        """With one more species, which is not measured and starts at zero."""
        species, initial = (*self.network.species, name), self.initial
        values, free = (np.pad(each, ((0, 0), (0, 1))) for each in (initial.values, initial.free))
        network, observation = (
            replace(self.network, species=species),
            replace(self.observation, species=species),
        )
        other = replace(
            self, network=network, observation=observation, initial=replace(initial, values=values, free=free)
        )
        traces = [(times, np.column_stack([x, np.full(len(x), np.nan)])) for times, x in self.traces]
        vars(other).update(scale=np.append(self.scale, self.scale.min()), traces=traces)
        return other

    @cached_property
    def _family(self) -> dict[Flaws, "Problem"]:
        return {self.flaws: self}

    @property
    def data(self) -> Dataset:
        return self.samples.data

    @property
    def span(self) -> float:
        return self.samples.span

    @cached_property
    def rates(self) -> Rates:
        network = self.network
        elsewhere = {*self.observation.names, *names(*set(self.initial.formulas.values()))}
        used = {
            *self.observation.names,
            *(name for r in network.reactions if not network.plain for name in r.names),
        }
        used |= {TEMPERATURE} if network.reference else set()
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
        samples = self.samples
        return Timetable.of(
            samples.start, samples.time, samples.column, self.observation.periods[samples.column]
        )

    @cached_property
    def scale(self) -> np.ndarray:
        """[species] A typical concentration."""
        return species_scale(self.network, self.samples, self.observation, self.initial)

    @cached_property
    def traces(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each run, its distinct times and [time, species] as the data give it; NaN for the unmeasured.

        Replicates are averaged, gaps are bridged by lines, and given initial values come first.
        """
        species, table = list(self.observation.direct), self.network.table
        columns, coefficients = np.array(list(self.observation.direct.values())).reshape(-1, 2).T
        inert = np.bincount(table.change_species, minlength=table.n_species) == 0
        traces = []
        for run, start, held in zip(self.data.runs, self.samples.start_times, self.initial.values):
            elapsed = np.append(0.0, run.times - start)
            first = np.flatnonzero(np.append(True, elapsed[1:] > elapsed[:-1]))
            values = (
                run.values if run.censored is None else np.where(run.censored, run.values / 2, run.values)
            )
            x = np.full((len(elapsed), len(held)), np.where(inert, held, np.nan))
            x[1:, species] = values[:, columns.astype(int)] / coefficients
            counts = np.add.reduceat(np.isfinite(x), first, dtype=float)
            x = np.add.reduceat(np.where(np.isfinite(x), x, 0.0), first) / np.where(
                counts > 0, counts, np.nan
            )
            times, seen = elapsed[first], counts.any(axis=0)
            x[0] = np.where(np.isnan(held), x[0], held)
            for i in np.flatnonzero(seen & np.isnan(x).any(axis=0)):
                known = np.isfinite(x[:, i])
                x[:, i] = np.interp(times, times[known], x[known, i])
            traces.append((times, x))
        return traces

    @cached_property
    def known(self) -> dict[str, np.ndarray | float]:
        """By name, whatever formulas need that is not in θ: one value, or one for each run."""
        network = self.network
        return {
            **{name: conditions.level(self.data, name) for name in self.data.conditions},
            **{p.name: p.value for p in network.parameters if p.fixed and p.value is not None},
            **{START + name: x for name, x in zip(network.species, np.nan_to_num(self.initial.values).T)},
            **traces(network.species, self.scale, _TRACE),
        }

    @cached_property
    def _slots(self) -> list[Slot]:
        network, own = self.network, {*self.rates.own.values()}
        wanted: dict[str, Role] = dict.fromkeys(network.parameter_names, "rate")
        for name in self.observation.names:
            wanted.setdefault(name, "signal")
        for name in names(*dict.fromkeys(self.initial.formulas.values())):
            wanted.setdefault(name, "start")
        wanted = {
            n: role
            for n, role in wanted.items()
            if network.is_parameter(n) and n not in own and n not in self.known
        }
        first = np.array([x[0] for _, x in self.traces])
        slots = [
            *named_slots(network, wanted, self.samples, self.observation, self.initial, self.scale, first[0])
        ]
        priors = {p.name: dict(zip(("centre", "sd"), p.prior)) for p in network.parameters if p.prior}
        slots = [slot._replace(**priors.get(slot.name, {})) for slot in slots]  # type: ignore[arg-type]
        guesses = np.where(np.isnan(first), self.scale / 2, np.maximum(first, 1e-4 * self.scale))
        for r, i in np.argwhere(self.initial.free).tolist():
            name, seen, label = (
                START + network.species[i],
                bool(np.isfinite(first[r, i])),
                self.data.runs[r].name,
            )
            slots.append(Slot(name, "estimate", guesses[r, i], self.scale[i], 0.0, np.inf, seen, [r], label))
        return slots

    def _flaw_slots(self) -> Iterator[Slot]:
        flaws, data = self.flaws, self.data

        def slot(name: str, sd: float, run: int | None = None) -> list[Slot]:
            runs, label = (None, None) if run is None else ([run], data.runs[run].name)
            return [Slot(name, "flaw", 0.0, sd, runs=runs, label=label, sd=sd)] if sd else []

        for c in np.flatnonzero(self.samples.evidence == 1):  # a computed column has no instrument of its own
            yield from slot(GAIN + data.columns[c], flaws.gain)
            yield from slot(
                OFFSET + data.columns[c], flaws.offset * data.scale[c] * (not self.observation.periods[c])
            )
        for r, given in enumerate(self.initial.values):
            yield from slot(SPEED, flaws.speed, r) + slot(DELAY, flaws.delay, r)
            for i in np.flatnonzero(given > 0):
                yield from slot(WEIGHED + self.network.species[i], flaws.weighed, r)

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters.of(
            [*self._slots, *(self._flaw_slots() if any(self.flaws) else ())], len(self.data.runs)
        )

    @cached_property
    def starts(self) -> dict:
        """By run and species, the formula of each initial value that is more than its start symbol."""
        sources, found = self.parameters.sources, dict(self.initial.formulas)
        for r, i in np.argwhere(self.initial.values * self.flaws.weighed > 0).tolist():
            found[r, i] = scaled(START + (name := self.network.species[i]), WEIGHED + name, sources)
        return found

    @cached_property
    def binding(self) -> Binding:
        """Its signals are the columns, and then the species."""
        theta, data, varying = self.parameters, self.data, self.rates.varying
        signals = [
            as_measured(f, column, theta.sources)
            for f, column in zip(self.observation.formulas, data.columns)
        ]
        courses = [
            conditions.course(run, start, varying) for run, start in zip(data.runs, self.samples.start_times)
        ]
        prior = np.column_stack([theta.centre, theta.precision])
        signals += self.network.species
        return bind(
            self.rates, signals, self.starts, theta.sources, self.known, theta.own_start, prior, courses
        )[0]

    def values(self, theta: np.ndarray) -> dict[str, np.ndarray | float]:
        """By name, everything that a formula may need but the species, time and own constants."""
        found, sources = dict(self.known), self.parameters.sources
        for name, value in self.parameters.by_name(theta).items():
            found[name] = np.where(sources[name] >= 0, value, found.get(name, 0.0))
        return found

    def initial_state(self, theta: np.ndarray) -> np.ndarray:
        """[run, species]."""
        values = self.values(theta)
        state = np.column_stack([values[START + name] for name in self.network.species])
        if self.starts:
            distinct = list(dict.fromkeys(self.starts.values()))
            found = np.broadcast_to(Formulas(distinct).values(values), (len(state), len(distinct)))
            for (r, i), formula in self.starts.items():
                state[r, i] = found[r, distinct.index(formula)]
        return state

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
