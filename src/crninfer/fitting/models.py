"""From a numerical fit to the Model that a result holds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from crninfer.fitting.assessment.curvature import Curvature
from crninfer.fitting.assessment.intervals import Intervals, wald
from crninfer.fitting.assessment.targets import (
    Target,
    Targets,
    own_name,
    place_of,
    slopes_at,
    unknown,
    values_at,
)
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.residuals.residual import Fit
from crninfer.network.dimensions import format_unit, native_dimension
from crninfer.network.expressions import NO_AMOUNTS, Expression, names, product, substitute, write
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.rates import is_mass_action
from crninfer.network.temperature import eyring
from crninfer.network.text import unused
from crninfer.network.units import ratio
from crninfer.ode.formulas import Formulas
from crninfer.problem.flaws import START, STOCK, WEIGHED, as_measured
from crninfer.problem.problem import Problem
from crninfer.results.record import Estimate, Model, Optimum, Quantity, Spread, Status

_ENERGY = "kJ/mol"


@dataclass(frozen=True, eq=False)
class Report:
    """What there is to say of one fit, but for how sure it is."""

    problem: Problem
    fit: Fit

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.problem, self.fit.rows)

    @cached_property
    def _dimensions(self) -> dict[Expression, np.ndarray | None]:
        """Of the leading constants and the named quantities. Plain reactions need no equations."""
        targets, reactions = self.targets, self.problem.network.reactions
        simple = [row for row in targets.order if reactions[row].plain]
        asked = [*(targets.leading(row) for row in targets.order if not reactions[row].plain)]
        asked += [*targets.names, *dict(self.problem.network.derived).values()]
        found = dict(zip(asked, targets.dimensions(asked, self.fit.point))) if asked else {}
        return found | {own_name(self.problem, row): native_dimension(reactions[row]) for row in simple}

    def _dimension(self, row: int) -> np.ndarray | None:
        reaction, leading = self.problem.network.reactions[row], self.targets.leading(row)
        if reaction.native and reaction.constant is None or not names(leading):
            return native_dimension(reaction) if reaction.native else None
        return self._dimensions[leading]

    def _unit(self, powers: np.ndarray | None) -> str:
        return format_unit(powers, self.problem.data.unit, self.problem.data.time_unit)

    def _to_standard(self, row: int) -> float | None:
        """The factor that puts a reaction's constant in moles, litres and seconds, if the units are known."""
        data, powers, factor = self.problem.data, self._dimension(row), 1.0
        if powers is None:
            return None
        for size, power in zip((ratio(data.unit or "", "M"), ratio(data.time_unit or "", "s")), powers):
            if power and size is None:
                return None
            factor *= float(size or 1) ** power
        return factor

    @cached_property
    def _thermal(self) -> dict[int, tuple[Expression, Expression, Expression | None]]:
        """By reaction, the formulas of Ea, ΔH‡ and ΔS‡."""
        network, found = self.problem.network, {}
        for row, k in zip(self.targets.order, self.targets.constants):
            if network.reference and (activation := network.reactions[row].activation) is not None:
                energy, factor = self.targets.resolve(activation), self._to_standard(row)
                enthalpy, entropy = eyring(product([factor or 1.0, k]), energy, network.reference)
                found[row] = energy, enthalpy, entropy if factor else None
        return found

    @cached_property
    def formulas(self) -> list[Expression]:
        """Everything that gets an interval. What differs by run comes last, since there may be much of it."""
        named = sorted(
            (*self.targets.parameters, *self.targets.derived), key=lambda target: target.run is not None
        )
        thermal = (each for three in self._thermal.values() for each in three if each is not None)
        shared = [target.formula for target in named if target.run is None]
        return list(dict.fromkeys([*self.targets.constants, *shared, *thermal, *(t.formula for t in named)]))

    def wald(self, curvature: Curvature) -> Intervals:
        return wald(self.targets, self.formulas, self.fit, curvature)

    def _quantity(
        self, name: str, formula: Expression, unit: str, found: Intervals, run: str | None = None
    ) -> Quantity:
        value, low, high = found.of[formula]
        status: Status = "unbounded" if None in (low, high) else "estimated"
        if not (used := names(formula)):
            status, low, high = "fixed", value, value
        elif formula in found.ambiguous:
            status = "ambiguous"
        elif len(used) == 1 and any(place_of(used[0]) in group for group in found.groups):
            status = "inseparable"
        return Quantity(name, value if math.isfinite(value) else None, low, high, unit, status, run)

    def _named(self, target: Target, found: Intervals) -> Quantity:
        is_energy = any(target.named == r.activation for r in self.problem.network.reactions if not r.plain)
        unit = _ENERGY if is_energy else self._unit(self._dimensions[target.named])
        return self._quantity(target.name, target.formula, unit, found, target.run)

    def _combination(self, formula: Expression, found: Intervals) -> Quantity:
        """A constant without a name is called by its reaction's number, as k2."""
        targets, theta, taken = self.targets, self.problem.parameters, set(self.targets.names)
        inner = [
            *(own_name(self.problem, row) for row in self.fit.rows.tolist()),
            *(slot.name for slot in theta.slots),
        ]
        shown = {
            own_name(self.problem, row): unused(f"k{i}", taken)
            for i, row in enumerate(targets.order, start=1)
        }
        named = substitute(formula, {name: inner[place_of(name)] for name in names(formula)})
        text = write(substitute(named, {name: text for name, text in shown.items() if name not in taken}))
        return self._quantity(
            text, formula, self._unit(targets.dimensions([named], self.fit.point)[0]), found
        )

    def _estimate(
        self, row: int, formula: Expression, found: Intervals, equivalents: tuple[str, ...]
    ) -> Estimate:
        network = self.problem.network
        k = self._quantity("k", formula, self._unit(self._dimension(row)), found)
        reaction, kinds = network.reactions[row], (("Ea", _ENERGY), ("ΔH‡", _ENERGY), ("ΔS‡", "J/(mol K)"))
        thermal = [
            None if each is None else self._quantity(name, each, unit, found)
            for each, (name, unit) in zip(self._thermal.get(row, ()), kinds)
        ]
        law, plain = reaction.rate_law(self._amounts), is_mass_action(network, reaction)
        return Estimate(
            replace(reaction, k=k.value), k.low, k.high, k.status, equivalents, k.unit, law, plain, *thermal
        )

    @cached_property
    def _amounts(self) -> set[str]:
        network = self.problem.network
        return {*network.species, *network.conditions} - {*NO_AMOUNTS}

    @cached_property
    def _symbols(self) -> list[str]:
        """The names of `Model.values`."""
        fitted = [
            name
            for name in self.targets.names
            if name not in self.problem.known or name in self.problem.overridden
        ]
        flaws = (slot.name for slot in self.problem.parameters.slots if slot.role == "flaw")
        return [
            *fitted,
            *dict.fromkeys(name for name in flaws if name.startswith(STOCK) or not name.startswith(WEIGHED)),
        ]

    @cached_property
    def _places(self) -> np.ndarray:
        """[run, species and then symbol] The unknown that each is, or −1."""
        problem, m = self.problem, len(self.fit.rows)
        own = {own_name(problem, row): i for i, row in enumerate(self.fit.rows.tolist())}
        places = np.full((len(problem.data.runs), len(problem.scale) + len(self._symbols)), -1)
        for j, name in enumerate([*(START + name for name in problem.network.species), *self._symbols]):
            source = problem.meanings[0].get(name)
            places[:, j] = (
                own.get(name, -1) if source is None else np.where(source >= 0, m + source, -1)[: len(places)]
            )
        return places

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray | None]:
        """[run, species] where each run starts; and if that takes the solver, its slopes along the unknowns."""
        problem, fit = self.problem, self.fit
        if not problem.phases:
            return problem.initial_state(fit.theta), None
        return problem.traced_starts(fit.theta)

    def _spread(self, curvature: Curvature) -> Spread:
        point, places, shifts = self.fit.point, self._places, np.pad(curvature.spread, ((0, 0), (0, 1)))
        runs, own = shifts[:, places], np.zeros((len(places), 0, places.shape[1]))
        if curvature.own_places is not None and curvature.own_spread is not None:
            own = curvature.own_spread @ (
                (curvature.own_places[:, :, None] == places[:, None]) & (places >= 0)[:, None]
            )
        if (slopes := self._starts[1]) is not None:
            runs[:, :, : slopes.shape[1]] = np.moveaxis(slopes @ curvature.spread.T, 2, 0)
        for (r, i), formula in self.problem.starts.items() if slopes is None else ():
            if len(used := names(resolved := self.targets.resolve(formula, r))):
                at, given = [*map(place_of, used)], {name: point[place_of(name)] for name in used}
                slopes = Formulas([resolved]).slopes(given, used)[0]
                runs[:, r, i] = shifts[:, at] @ slopes
                if curvature.own_places is not None and curvature.own_spread is not None:
                    own[r, :, i] = curvature.own_spread[r] @ (curvature.own_places[r, :, None] == at) @ slopes
        constants = self.targets.constants
        direct = all(isinstance(each, str) for each in constants)
        by_k = (
            shifts[:, [place_of(str(each)) for each in constants]]
            if direct
            else shifts[:, :-1] @ slopes_at(constants, point).T
        )
        return Spread(by_k, runs, own)

    def _network(self, estimates: tuple[Estimate, ...], values: Mapping[str, np.ndarray]) -> Network:
        network = self.problem.network
        used = {*(name for e in estimates if not e.reaction.plain for name in e.reaction.names)}
        used |= {
            *network.event_names,
            *names(*dict(network.derived).values()),
            *(p.name for p in network.parameters if p.fixed),
        }
        declared = (
            network.declared.get(name) or Parameter(name) for name in self.targets.names if name in used
        )
        fitted = tuple(
            replace(p, value=float(values[p.name][0])) if p.name in values else p for p in declared
        )
        reactions = tuple(estimate.reaction for estimate in estimates)
        network = replace(
            network, conditions=(*network.conditions, *sorted(self.problem.overridden & values.keys()))
        )
        return replace(network, reactions=reactions, parameters=fitted, initial=(), unit=None, time_unit=None)

    def model(
        self,
        noise: Noise,
        predicted: np.ndarray,
        found: Intervals,
        equivalents: Mapping[int, tuple[str, ...]] | None = None,
        with_spread: bool = True,
    ) -> Model:
        problem, targets, fit, samples = self.problem, self.targets, self.fit, self.problem.samples
        pairs = zip(targets.order, targets.constants)
        estimates = tuple(self._estimate(row, k, found, (equivalents or {}).get(row, ())) for row, k in pairs)
        values = dict(zip(self._symbols, np.append(fit.point, 0.0)[self._places[:, len(problem.scale) :].T]))
        values |= (
            {
                name: np.asarray(x)
                for name, x in problem.values(fit.theta).items()
                if name in problem.overridden & values.keys()
            }
            if problem.phases
            else {}
        )
        errors = np.where(samples.censored, np.maximum(predicted, samples.value), predicted) - samples.value
        reactions = {each: i for i, each in enumerate(targets.constants)}
        groups = ([reactions[unknown(i)] for i in group if unknown(i) in reactions] for group in found.groups)
        likelihood = noise.log_likelihood(predicted)
        listed = [*targets.constants, *(t.formula for t in targets.parameters)]
        optima = []
        for other in (fit, *found.optima) if found.optima else ():
            at = [x if math.isfinite(x) else None for x in values_at(listed, other.point[None])[0].tolist()]
            level = likelihood - (other.deviance - found.fit.deviance) / 2 * (other is not fit)
            optima.append(Optimum(level, tuple(at[: len(estimates)]), tuple(at[len(estimates) :])))
        return Model(
            network=self._network(estimates, values),
            estimates=estimates,
            initial=self._starts[0],
            observation=problem.observation.matrix(
                {**problem.known, **values, **dict(zip(problem.network.species, problem.scale))}
            ),
            signals=tuple(
                as_measured(f, c, values) for f, c in zip(problem.observation.formulas, problem.data.columns)
            ),
            sse=float(np.sum(errors**2 * np.logical_not(noise.dropped))),
            log_likelihood=likelihood,
            values=values,
            parameters=tuple(self._named(target, found) for target in targets.parameters),
            derived=(
                *(self._named(target, found) for target in targets.derived),
                *(self._combination(formula, found) for formula in found.combinations),
            ),
            optima=tuple(optima),
            inseparable=tuple(tuple(sorted(group)) for group in groups if len(group) > 1),
            spread=self._spread(found.curvature) if with_spread else None,
        )
