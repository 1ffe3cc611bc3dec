"""From θ to one run's numbers: its initial values, the inputs of its formulas, and its rates' multipliers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Run
from crninfer.network.expressions import TIME, Expression, apply
from crninfer.network.rates import Rates, leaves_of
from crninfer.network.tape import Symbols, Tape, join, record
from crninfer.ode.schedule import STEADY
from crninfer.problem.conditions import course
from crninfer.problem.flaws import DELAY, SPEED, START, STOCK, scaled
from crninfer.problem.phases import KNOWN
from crninfer.problem.priors import PRIOR_COLUMNS


class Schedule(NamedTuple):
    """What is done to each run, as the solver takes it."""

    start: np.ndarray  # [run + 1, 2] in each of the two below
    course: np.ndarray  # [knot, varying input]
    additions: np.ndarray  # [stage, ·]

    @classmethod
    def of(cls, parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Schedule:
        """From each run's course and additions."""
        start = np.cumsum([(0, 0), *((len(a), len(b)) for a, b in parts)], axis=0)
        return cls(start, *(np.concatenate([x for x in each if len(x)] or [STEADY]) for each in zip(*parts)))


def schedule_of(run: Run, start: float, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
    """A run's course and additions from `start` on."""
    stages = run.additions.stages(rates.network.species, start) if run.additions else STEADY
    return course(run, start, rates.varying), stages


class Binding(NamedTuple):
    """θ holds the parameters that runs share, and then each run's own.

    The tape's formulas are the signals, whose leaves are species and inputs, and then the outputs, whose leaves
    are symbols. The first signals are the species. A run's outputs are its initial values, its inputs, its delay
    and its multipliers. Rests follow the runs; where a run starts from rest r, that species' output is −1 − r.
    """

    tape: Tape
    output: np.ndarray  # [run or rest, output] its formula
    n_law_inputs: int  # the first inputs, which the solver needs
    n_inputs: int
    multiplier: np.ndarray  # [term]
    source: (
        np.ndarray
    )  # [run or rest, symbol] its place in θ, or KNOWN; the first symbols are the species' starts
    known: np.ndarray  # [run or rest, symbol]
    own_start: np.ndarray  # [run + 1] where its own parameters lie in θ
    prior: np.ndarray  # [θ, ·]
    schedule: Schedule
    signed: bool  # whether a species may start below zero

    def of_run(self, run: int, source: np.ndarray, known: np.ndarray, n_shared: int, count: int) -> Binding:
        """One run without a rest, with other sources for its symbols, in a θ of `count` values with no prior."""
        return self._replace(
            output=self.output[run : run + 1],
            source=source[None],
            known=known[None],
            own_start=np.array([n_shared, count]),
            prior=np.zeros((count, PRIOR_COLUMNS)),
            schedule=self.schedule._replace(start=self.schedule.start[run : run + 2]),
        )


def bind(
    rates: Rates,
    signals: Sequence[Expression],
    starts: Mapping[tuple[int, int], Expression | int],
    sources: Mapping[str, np.ndarray],
    known: Mapping[str, np.ndarray | float],
    own_start: np.ndarray,
    prior: np.ndarray,
    schedule: Schedule,
    dosed: bool,
) -> tuple[Binding, Symbols]:
    """`sources` gives by name the place in θ for each run, and `known` the values that are not in θ.

    A species starts at its start symbol, unless `starts` has a formula or a rest for that run and species.
    """
    network, runs = rates.network, len(schedule.start) - 1
    inputs = Symbols({each: i for i, each in enumerate(rates.inputs)})
    for i, name in enumerate(
        network.species * dosed
    ):  # each factor needs an input of its own, even if it is 1
        inputs[scaled(apply("where", i + 1.0, 1.0), STOCK + name, sources)]
    n_law_inputs, signals = len(inputs), [*network.species, *signals]
    recorded = [record(signal, leaves_of(network, rates.varying, inputs)) for signal in signals]
    symbols, formulas = Symbols({START + name: i for i, name in enumerate(network.species)}), Symbols()
    outputs = [*symbols, *inputs, DELAY if DELAY in sources else 0.0]
    outputs += (scaled(each, SPEED, sources) for each in rates.multipliers)
    output = np.tile([formulas[each] + len(signals) for each in outputs], (runs, 1))
    for place, start in starts.items():
        output[place] = -1 - start if isinstance(start, int) else formulas[start] + len(signals)
    recorded += (record(formula, symbols.of_atom) for formula in formulas)
    source, values = np.full((runs, len(symbols)), KNOWN), np.zeros((runs, len(symbols)))
    for i, symbol in enumerate(symbols):
        if isinstance(symbol, str):
            source[:, i] = sources.get(symbol, KNOWN)
            values[:, i] = known.get(symbol, 0.0) if symbol in sources or symbol == TIME else known[symbol]
        else:
            values[:, i] = symbol
    counts = n_law_inputs, len(inputs)
    binding = Binding(
        join(recorded),
        output,
        *counts,
        rates.multiplier,
        source,
        values,
        own_start,
        prior,
        schedule,
        network.signed,
    )
    return binding, symbols
