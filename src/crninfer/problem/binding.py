"""From θ to one run's numbers: its initial values, the inputs of its formulas, and its rates' multipliers."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from crninfer.network.expressions import TIME, Expression
from crninfer.network.rates import Rates, leaves_of
from crninfer.network.tape import Symbols, Tape, join, record
from crninfer.problem.flaws import DELAY, SPEED, START, scaled

KNOWN = -1


class Binding(NamedTuple):
    """θ holds the parameters that runs share, and then each run's own.

    The tape's formulas are the signals, whose leaves are species and inputs, and then the outputs, whose leaves
    are symbols. A run's outputs are its initial values, its inputs, its delay and its multipliers.
    """

    tape: Tape
    output: np.ndarray  # [run, output] its formula
    n_law_inputs: int  # the first inputs, on which rates depend
    n_inputs: int
    multiplier: np.ndarray  # [term]
    source: np.ndarray  # [run, symbol] its place in θ, or KNOWN; the first symbols are the species' starts
    known: np.ndarray  # [run, symbol]
    own_start: np.ndarray  # [run + 1] where its own parameters lie in θ
    prior: np.ndarray  # [θ, centre and precision] of a normal prior
    course_start: np.ndarray  # [run + 1]
    course: np.ndarray  # [knot, varying input]

    def of_run(self, run: int, source: np.ndarray, known: np.ndarray, n_shared: int, count: int) -> "Binding":
        """One run, with other sources for its symbols, in a θ of `count` values that have no prior."""
        return self._replace(
            output=self.output[run : run + 1],
            source=source[None],
            known=known[None],
            own_start=np.array([n_shared, count]),
            prior=np.zeros((count, 2)),
            course_start=self.course_start[run : run + 2],
        )


def bind(
    rates: Rates,
    signals: Sequence[Expression],
    starts: Mapping[tuple[int, int], Expression],
    sources: Mapping[str, np.ndarray],
    known: Mapping[str, np.ndarray | float],
    own_start: np.ndarray,
    prior: np.ndarray,
    courses: Sequence[np.ndarray],
) -> tuple[Binding, Symbols]:
    """`sources` gives by name the place in θ for each run, and `known` the values that are not in θ.

    A species starts at its start symbol, unless `starts` has a formula for that run and species.
    """
    network, runs = rates.network, len(courses)
    inputs = Symbols({each: i for i, each in enumerate(rates.inputs)})
    recorded = [record(signal, leaves_of(network, rates.varying, inputs)) for signal in signals]
    symbols, formulas = Symbols({START + name: i for i, name in enumerate(network.species)}), Symbols()
    outputs = [*symbols, *inputs, DELAY if DELAY in sources else 0.0]
    outputs += (scaled(each, SPEED, sources) for each in rates.multipliers)
    output = np.tile([formulas[each] for each in outputs], (runs, 1))
    for place, formula in starts.items():
        output[place] = formulas[formula]
    recorded += (record(formula, symbols.of_atom) for formula in formulas)
    source, values = np.full((runs, len(symbols)), KNOWN), np.zeros((runs, len(symbols)))
    for i, symbol in enumerate(symbols):
        if isinstance(symbol, str):
            source[:, i] = sources.get(symbol, KNOWN)
            values[:, i] = known.get(symbol, 0.0) if symbol in sources or symbol == TIME else known[symbol]
        else:
            values[:, i] = symbol
    binding = Binding(
        tape=join(recorded),
        output=output + len(signals),
        n_law_inputs=len(rates.inputs),
        n_inputs=len(inputs),
        multiplier=rates.multiplier,
        source=source,
        known=values,
        own_start=own_start,
        prior=prior,
        course_start=np.cumsum([0, *map(len, courses)]),
        course=np.concatenate(courses, dtype=float),
    )
    return binding, symbols
