"""From a PEtab problem's model and tables to the one problem type."""

import math
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crninfer.data.roughness import roughness
from crninfer.files import read_text
from crninfer.fitting.likelihood.noise import Noise
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, apply, names
from crninfer.network.model import Network
from crninfer.network.parameters import Parameter
from crninfer.network.sbml.mathml import CLOCK
from crninfer.network.sbml.reader import initial_values, open_document, read_dynamics, reading
from crninfer.network.sbml.symbols import Identifiers
from crninfer.network.text import unused
from crninfer.petab.files import Tables
from crninfer.petab.formulas import read_formula
from crninfer.petab.measurements import AT_REST, Column, Layout, lay_out, option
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
        self.listed = {
            key: symbols.names.get(key) or unused(key, {TIME, TEMPERATURE}) for key in tables.parameters.index
        }
        self.placed: list[dict[str, float | str]] = [{} for _ in layout.histories]  # [run] by placeholder
        self.conditions = tables.conditions.drop(columns="conditionName", errors="ignore").to_dict("index")
        for key in symbols.outside:
            if symbols.model.getAssignmentRuleByVariable(key) or (
                key in self.listed and key in symbols.species
            ):
                raise ValueError(f"a table sets {key}, which the model itself computes")

    def _value(self, cell: Any) -> float | str:
        """A number, or the name of the parameter that a cell gives."""
        try:
            return float(cell)
        except ValueError:
            found = self.listed.get(key := cell.strip()) or self.symbols.meaning(key)
        if not isinstance(found, float | str) or found in self.symbols.species.values():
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
            if key in self.listed and key not in self.symbols.names:
                return self.listed[key]
            if self.symbols.model.getElementBySId(key) is None:
                if key == column.observable:
                    return read_formula(row["observableFormula"], meaning)
                if key in self.tables.conditions:
                    return key
                key = CLOCK if key == "time" else key
            return self.symbols.meaning(key)

        signal = read_formula(row["observableFormula"], meaning)
        return apply(column.transform, signal) if column.transform else signal, read_formula(
            row["noiseFormula"], meaning
        )

    def phase(self, condition: str, after: int) -> Phase:
        if condition not in self.conditions:
            raise ValueError(f"there is no condition {condition}")
        symbols, overrides, starts = self.symbols, {}, {}
        for key, cell in self.conditions[condition].items():
            if pd.isna(cell) or (isinstance(value := self._value(cell), float) and math.isnan(value)):
                if key not in symbols.species and symbols.model.getInitialAssignment(key):
                    raise ValueError(f"the condition {condition} leaves {key} to an initial assignment")
            elif key in symbols.species:
                starts[symbols.species[key]] = symbols.as_concentration(key, value)
            elif key in self.listed or symbols.as_symbol(key, 1.0) != 1:
                raise ValueError(
                    f"the condition table cannot set {key}, which is in the parameter table or is an amount"
                )
            else:
                overrides[symbols.names.get(key, key)] = value
        if after == FRESH:
            starts = initial_values(symbols, starts)
            for name in sorted(set(symbols.species.values()) - starts.keys()):
                raise ValueError(f"{name} has no initial value in the condition {condition}")
        return Phase(overrides, starts, after)

    def phases(self) -> list[Phase]:
        """The runs, and then the rests, each after any that it follows."""
        histories = self.layout.histories
        rests = dict.fromkeys(history[:length] for history in histories for length in range(1, len(history)))
        place = {history: i for i, history in enumerate(rests)}
        made = [
            self.phase(history[-2], place[history[:-1]])._replace(starts={})
            if history[-1] == AT_REST
            else self.phase(history[-1], place.get(history[:-1], FRESH))
            for history in (*histories, *rests)
        ]
        for r, placed in enumerate(self.placed):
            made[r] = made[r]._replace(overrides={**made[r].overrides, **placed})
        return made

    def parameters(self, network: Network, used: list[str], phases: list[Phase]) -> tuple[Parameter, ...]:
        rows = {self.listed[key]: row for key, row in self.tables.parameters.to_dict("index").items()}
        found = []
        for name in dict.fromkeys(filter(network.is_parameter, used)):
            overridden = [phase.overrides.get(name) for phase in phases]
            value = self.symbols.values.get(name)
            if name in rows:
                with reading(f"{self.tables.source}, parameter {name}"):
                    found.append(parameter_of(name, rows[name]))
                continue
            if value is None and (name not in self.placed[0] and None in overridden):
                raise ValueError(f"{name} has no value, in the model or in the tables")
            found.append(Parameter(name, 1.0 if value is None else value, -math.inf, fixed=True))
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
        network, translation = (
            read_dynamics(symbols, str(tables.model)),
            _Translation(tables, symbols, layout),
        )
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
