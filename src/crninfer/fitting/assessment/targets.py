"""Whatever a result reports, as formulas of the unknowns, so that one method gives every interval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.fitting.optimisers.levenberg import Tether
from crninfer.network.dimensions import AMOUNT, DURATION, OTHER, Equation, dimensions_of
from crninfer.network.expressions import (
    TEMPERATURE,
    TIME,
    Apply,
    Expression,
    names,
    nodes,
    product,
    substitute,
)
from crninfer.network.parameters import RESERVED
from crninfer.network.tape import Symbols, join, record
from crninfer.ode.formulas import Formulas
from crninfer.problem.conditions import groups
from crninfer.problem.problem import Problem


def unknown(place: int) -> str:
    """The name of one unknown."""
    return f"{RESERVED}{place}"


def place_of(name: str) -> int:
    return int(name[1:])


def own_name(problem: Problem, row: int) -> str:
    return problem.rates.own.get(row, f"{RESERVED}k{row}")


def _given(point: np.ndarray, formulas: Sequence[Expression]) -> dict[str, float | np.ndarray]:
    return {name: point[..., place_of(name)] for name in names(*formulas)}


def values_at(formulas: Sequence[Expression], points: np.ndarray) -> np.ndarray:
    """[point, formula] at points [point, unknown]."""
    if all(isinstance(formula, str) for formula in formulas):
        return points[:, [place_of(str(name)) for name in formulas]]
    return np.broadcast_to(Formulas(formulas).values(_given(points, formulas)), (len(points), len(formulas)))


def slopes_at(formulas: Sequence[Expression], point: np.ndarray) -> np.ndarray:
    """[formula, unknown]."""
    slopes, given = np.zeros((len(formulas), len(point))), _given(point, formulas)
    if given:
        slopes[:, [*map(place_of, given)]] = Formulas(formulas).slopes(given, [*given])  # type: ignore[arg-type]
    return np.nan_to_num(slopes)


def tether_of(formula: Expression, count: int) -> Tether:
    """Slack, among `count` unknowns."""
    numbers = Symbols()

    def leaf_index(node: Expression) -> int | None:
        if isinstance(node, Apply):
            return None
        return place_of(node) if isinstance(node, str) else count + numbers[node]

    return Tether(join([record(formula, leaf_index)]), np.array([*numbers], float))


class Target(NamedTuple):
    name: str
    run: str | None  # the run or group, where it varies
    named: Expression  # in the model's own names
    formula: Expression  # in the unknowns


@dataclass(frozen=True, eq=False)
class Targets:
    problem: Problem
    rows: np.ndarray  # the reactions whose own constants are the first unknowns

    @cached_property
    def order(self) -> list[int]:
        """Every reaction that acts, in the network's order."""
        return sorted([*self.rows.tolist(), *np.flatnonzero(self.problem.fixed).tolist()])

    @cached_property
    def magnitudes(self) -> np.ndarray:
        """[unknown] Whether it cannot be negative."""
        return np.append(np.ones(len(self.rows), bool), self.problem.parameters.bounds[0] >= 0)

    def is_magnitude(self, formula: Expression) -> bool:
        """Whether its form keeps it from being negative."""
        if isinstance(formula, Apply):
            if formula.op in ("exp", "abs"):
                return True
            parts = formula.args[:1] if formula.op == "^" else formula.args
            return formula.op not in ("-", "neg", "ln", "log10") and all(map(self._may_multiply, parts))
        return bool(self.magnitudes[place_of(formula)]) if isinstance(formula, str) else formula >= 0

    def _may_multiply(self, formula: Expression) -> bool:
        """As `is_magnitude`, but for constants such as ln(2), whose sign is settled anyway."""
        return not names(formula) or self.is_magnitude(formula)

    @cached_property
    def _own(self) -> dict[str, Expression]:
        problem = self.problem
        found: dict[str, Expression] = {own_name(problem, row): 0.0 for row in problem.rates.own}
        return found | {own_name(problem, row): unknown(i) for i, row in enumerate(self.rows.tolist())}

    def resolve(self, named: Expression, run: int = 0) -> Expression:
        """A formula of parameters and conditions, in the unknowns and as it is in one run."""
        sources, known = self.problem.meanings

        def meaning(name: str) -> Expression:
            if name in self._own:
                return self._own[name]
            if name in sources and sources[name][run] >= 0:
                return unknown(len(self.rows) + sources[name][run])
            return float(x[run] if isinstance(x := known.get(name, 0.0), np.ndarray) else x)

        return substitute(named, {name: meaning(name) for name in names(named)})

    def leading(self, row: int) -> Expression:
        """A reaction's leading constant; where no factor is one, the first parameter of its rate."""
        network = self.problem.network
        reaction = network.reactions[row]
        parts = [] if reaction.constant is None and reaction.rate is None else network.leading(reaction)
        if reaction.constant is None and reaction.rate is None:
            return float(reaction.k or 0.0) if reaction.fixed else own_name(self.problem, row)
        parts = [part for part in parts if self.problem.overridden.isdisjoint(names(part))] or parts
        return product(parts or [name for name in reaction.names if network.is_parameter(name)][:1])

    @cached_property
    def constants(self) -> list[Expression]:
        """[acting reaction] in the unknowns."""
        return [
            self._own.get(own_name(self.problem, row)) or self.resolve(self.leading(row))
            for row in self.order
        ]

    def _spread_over_runs(self, name: str, named: Expression) -> Iterator[Target]:
        network, data = self.problem.network, self.problem.data
        by = {p.by for p in network.parameters if p.by and p.name in names(named)}
        by |= {"run" for each in names(named) if each in data.conditions and len(data.runs) > 1}
        labels: Sequence[str | None] = groups(data, by.pop() if len(by) == 1 else "run") if by else [None]
        for label, run in {label: run for run, label in reversed([*enumerate(labels)])}.items():
            yield Target(name, label, named, self.resolve(named, run))

    def _listed(self, quantities: Mapping[str, Expression]) -> list[Target]:
        return [each for pair in quantities.items() for each in reversed([*self._spread_over_runs(*pair)])]

    @cached_property
    def names(self) -> list[str]:
        """The named parameters that this network has."""
        problem, network = self.problem, self.problem.network
        used = [name for row in self.order if not (r := network.reactions[row]).plain for name in r.names]
        used += [*network.event_names, *problem.observation.names, *problem.start_names, *problem.stand_ins]
        used += (p.name for p in network.parameters if p.fixed)
        return [name for name in dict.fromkeys(used) if network.is_parameter(name)]

    @cached_property
    def parameters(self) -> list[Target]:
        return self._listed({name: name for name in self.names if name not in self.problem.overridden})

    @cached_property
    def derived(self) -> list[Target]:
        return self._listed(dict(self.problem.network.derived))

    def dimensions(self, asked: Sequence[Expression], point: np.ndarray) -> list[np.ndarray | None]:
        """The powers of concentration and of time in formulas of the model's own names."""
        problem, network = self.problem, self.problem.network
        owned = [own_name(problem, row) for row in self.rows.tolist()]
        everything = list(dict.fromkeys([*self.names, *owned, *filter(network.is_parameter, names(*asked))]))
        values = dict(zip(everything, values_at([*map(self.resolve, everything)], point[None])[0].tolist()))
        inputs = {name: OTHER if name in (TEMPERATURE, "pH") else AMOUNT for name in problem.data.conditions}
        known = inputs | dict.fromkeys(network.species, AMOUNT) | {TIME: DURATION}
        equations: list[Equation] = [(formula, None) for formula in problem.observation.formulas]
        equations += ((formula, AMOUNT) for formula in set(problem.initial.formulas.values()))
        for row in self.order:
            r = network.reactions[row]
            if r.constant is None and r.rate is None:
                equations.append(
                    (r.formula, None)
                    if r.fixed
                    else (product([own_name(problem, row), r.formula]), AMOUNT - DURATION)
                )
            else:  # a number among the factors may carry a unit of its own
                plain = all(
                    isinstance(node, str | Apply) or node == 1
                    for part in network.leading(r)
                    for node in nodes(part)
                )
                equations.append(
                    (r.formula, AMOUNT - DURATION if plain or names(*network.leading(r)) else None)
                )
        return dimensions_of(asked, values, known, equations)
