"""From a PEtab problem's model and tables to the one problem type."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from crninfer.data.roughness import roughness
from crninfer.files import read_text
from crninfer.fitting.likelihood.noise import Noise
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, apply, names
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.sbml.document import open_document
from crninfer.network.sbml.mathml import CLOCK
from crninfer.network.sbml.reader import initial_values, read_dynamics, reading
from crninfer.network.sbml.symbols import Identifiers
from crninfer.network.text import unused
from crninfer.petab.files import Tables, option
from crninfer.petab.formulas import read_formula
from crninfer.petab.measurements import AT_REST, Column, Layout, lay_out
from crninfer.petab.parameters import parameter_of
from crninfer.problem.initial import InitialValues
from crninfer.problem.observe import Observation
from crninfer.problem.phases import FRESH, Phase
from crninfer.problem.problem import Problem
from crninfer.problem.samples import Samples

_PLACEHOLDER = re.compile(r"(observable|noise)Parameter([1-9]\d*)_(\w+)")


class Posed(NamedTuple):
    problem: Problem
    noise: Noise
    layout: Layout
    names: dict[str, str]  # by its id, what each row of the parameter table is called


class _Translation:
    """Methods raise ValueError with the cause."""

    def __init__(self, tables: Tables, symbols: Identifiers, layout: Layout) -> None:
        self.tables, self.symbols, self.layout = tables, symbols, layout
        self.listed = {key: self._name(key) for key in tables.parameters.index}
        self.declared = {}
        for key, row in tables.parameters.to_dict("index").items():
            with reading(f"{tables.source}, parameter {key}"):
                self.declared[self.listed[key]] = parameter_of(self.listed[key], row)
        self.placed: list[dict[str, float | str]] = [{} for _ in layout.histories]  # [run] by placeholder
        self.conditions = tables.conditions.drop(columns="conditionName", errors="ignore").to_dict("index")
        self.set_by_conditions = [key for key in tables.conditions if key != "conditionName"]
        for key in sorted(symbols.outside):
            if symbols.model.getAssignmentRuleByVariable(key):
                raise ValueError(f"a table sets {key}, which the model itself computes")
        written = " ".join(
            map(str, tables.observables[["observableFormula", "noiseFormula"]].to_numpy().flat)
        )
        written += " " + " ".join(map(str, {x for c in layout.columns for x in c.settings.values()}))
        known = {*symbols.names, *symbols.species, *re.findall(r"\w+", written)}
        for key in self.set_by_conditions:
            if key in self.listed:
                raise ValueError(f"{key} is in both the condition table and the parameter table")
            if key not in known:
                raise ValueError(f"the condition table sets {key}, which no model or observable has")

    def _name(self, key: str) -> str:
        """Of the parameter for an id of a table. For a state, that is its initial value."""
        return self.symbols.names.get(key) or unused(key, {TIME, TEMPERATURE, *self.symbols.species})

    def _meaning(self, key: str) -> Expression:
        """Of an id of the model or of a table."""
        if key in self.symbols.names or key in self.symbols.species:
            return self.symbols.meaning(key)
        if key in self.listed or key in self.set_by_conditions:
            return self._name(key)
        return self.symbols.meaning(CLOCK if key == "time" else key)

    def _value(self, cell: Any) -> float | str:
        """A number, or the name of the parameter that a cell gives."""
        if isinstance(cell, str) and cell.strip() in self.listed:
            return self.listed[cell.strip()]
        try:
            return float(cell)
        except ValueError:
            found = self._meaning(cell.strip()) if cell.strip() else math.nan
        if not isinstance(found, float | str) or found in (TIME, *self.symbols.species):
            raise ValueError(f"{cell} is not a parameter")
        return found

    def _placeholder(self, column: Column, name: str, noisy: bool, position: int) -> Expression:
        """What it stands for, if that is the same in every run; else a parameter that the runs override."""
        if any(position >= len(setting[noisy]) for setting in column.settings.values()):
            raise ValueError(f"a measurement gives no value for {name}")
        meanings = {run: self._value(setting[noisy][position]) for run, setting in column.settings.items()}
        if len(distinct := set(meanings.values())) == 1:
            return distinct.pop()
        name = f"{name}_{self.layout.columns.index(column) + 1}"
        for run, placed in enumerate(self.placed):
            placed[name] = meanings.get(run, next(iter(meanings.values())))
        return name

    def formulas(self, column: Column) -> tuple[Expression, Expression]:
        """What it measures, and the sd of that."""
        row = self.tables.observables.loc[column.observable]

        def meaning(key: str) -> Expression:
            if (match := _PLACEHOLDER.fullmatch(key)) and match[3] == column.observable:
                return self._placeholder(column, key, match[1] == "noise", int(match[2]) - 1)
            if key in self.tables.observables.index and self.symbols.model.getElementBySId(key) is None:
                return read_formula(self.tables.observables.at[key, "observableFormula"], meaning)
            return self._meaning(key)

        signal = read_formula(row["observableFormula"], meaning)
        spread = read_formula(row["noiseFormula"], meaning)
        at_rest = any(self.layout.histories[run][-1] == AT_REST for run in column.settings)
        if at_rest and TIME in names(signal, spread):
            raise ValueError("it depends on the time itself, so it cannot be measured at a steady state")
        return apply(column.transform, signal) if column.transform else signal, spread

    def _cells(self, history: tuple[str, ...]) -> dict[str, float | str]:
        """By id, what its last condition sets. A boundary species stays as the one before it left it."""
        if history[-1] not in self.conditions:
            raise ValueError(f"there is no condition {history[-1]}")
        before = self._cells(history[:-1]) if len(history) > 1 else {}
        cells = {key: x for key, x in before.items() if self.symbols.names.get(key) in self.symbols.held}
        for key, cell in self.conditions[history[-1]].items():
            value = self._value(cell)
            if isinstance(value, str) and cell.strip() in self.set_by_conditions:
                raise ValueError(f"the condition {history[-1]} sets {key} to {cell}, which it sets too")
            if isinstance(value, str) or not math.isnan(value):
                cells[key] = value
            elif key not in (*cells, *self.symbols.species) and self.symbols.model.getInitialAssignment(key):
                raise ValueError(f"the condition {history[-1]} leaves {key} to an initial assignment")
        return cells

    def phase(self, history: tuple[str, ...], after: int) -> Phase:
        symbols, cells = self.symbols, self._cells(history)
        overrides = {self._name(key): x for key, x in cells.items() if key not in symbols.species}
        starts: dict[str, Expression] = {key: x for key, x in cells.items() if key in symbols.species}
        if after == FRESH:
            listed = {key: name for key, name in self.listed.items() if key in symbols.species}
            starts = initial_values(symbols, starts | listed)
            for name in sorted(symbols.species.keys() - starts.keys()):
                raise ValueError(f"{name} has no initial value in the condition {history[-1]}")
        return Phase(overrides, starts, after)

    def phases(self) -> list[Phase]:
        """The runs, and then the rests, each after any that it follows."""
        histories = self.layout.histories
        rests = dict.fromkeys(history[:length] for history in histories for length in range(1, len(history)))
        place = {history: i for i, history in enumerate(rests)}
        made = [
            self.phase(history[:-1], place[history[:-1]])._replace(starts={})
            if history[-1] == AT_REST
            else self.phase(history, place.get(history[:-1], FRESH))
            for history in (*histories, *rests)
        ]
        for r, placed in enumerate(self.placed):
            own = made[r].overrides
            made[r] = made[r]._replace(
                overrides={**own, **{name: own.get(str(x), x) for name, x in placed.items()}}
            )
        return made

    def parameters(self, network: Network, used: list[str], phases: list[Phase]) -> tuple[Parameter, ...]:
        found = []
        for name in dict.fromkeys(filter(network.is_parameter, used)):
            value = self.symbols.values.get(name)
            given = (
                name in self.declared or name in self.placed[0] or all(name in p.overrides for p in phases)
            )
            if value is None and not given:
                raise ValueError(f"{name} has no value, in the model or in the tables")
            held = Parameter(name, 1.0 if value is None else value, -math.inf, fixed=True)
            found.append(self.declared.get(name, held))
        return tuple(found)


def _initial(phases: list[Phase], runs: int, species: tuple[str, ...]) -> InitialValues:
    """Where each run would start without its rests, which gives the scales."""

    def starts(phase: Phase) -> dict[str, Expression]:
        return {**({} if phase.after == FRESH else starts(phases[runs + phase.after])), **phase.starts}

    rows = [[own[name] for name in species] for own in map(starts, phases[:runs])]
    return InitialValues.of(rows)


def pose(tables: Tables) -> Posed:
    document = open_document(read_text(tables.model), str(tables.model))
    with reading(tables.source):
        layout = lay_out(tables.measurements, tables.observables, tables.source)
        symbols = Identifiers(document.getModel(), {*tables.parameters.index, *tables.conditions.columns})
        network = read_dynamics(symbols, str(tables.model))
        translation = _Translation(tables, symbols, layout)
        if any(event.at_start for event in network.events) and any(
            AT_REST in each for each in layout.histories
        ):
            raise ValueError("steady-state data cannot go with an event whose initialValue is false")
    signals, spreads, laplace = [], [], []
    for column in layout.columns:
        with reading(f"{tables.source}, observable {column.observable}"):
            signal, spread = translation.formulas(column)
            if (
                shape := option(tables.observables.loc[column.observable], "noiseDistribution", "normal")
            ) not in ("normal", "laplace"):
                raise ValueError(f"there is no noise distribution {shape}")
        signals.append(signal)
        spreads.append(spread)
        laplace.append(shape == "laplace")
    with reading(tables.source):
        phases, data = translation.phases(), layout.data
        used = [name for r in network.reactions for name in r.names] + network.event_names
        used += names(*signals, *spreads, *(x for phase in phases for x in phase.starts.values()))
        phases = [
            phase._replace(overrides={n: x for n, x in phase.overrides.items() if n in used})
            for phase in phases
        ]
        used += (x for phase in phases for x in phase.overrides.values() if isinstance(x, str))
        parameters = translation.parameters(network, used, phases)
    reactions = tuple(replace(r, fixed=r.k is not None) for r in network.reactions)
    network = replace(network, reactions=reactions, parameters=parameters, signed=True)
    ones = np.ones(len(data.columns))
    samples = Samples.of(data, data, roughness(data), ones, np.zeros(len(data.runs)))
    observation = Observation(network.species, tuple(signals), 0 * ones, spreads=tuple(spreads))
    problem = Problem(
        network, samples, observation, _initial(phases, len(data.runs), network.species), phases=tuple(phases)
    )
    return Posed(
        problem, Noise.as_stated(samples, np.array(laplace), layout.stretch), layout, translation.listed
    )
