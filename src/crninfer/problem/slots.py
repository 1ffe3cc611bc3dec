"""Which entries θ has."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from crninfer.network.parameters import Prior
from crninfer.problem.flaws import (
    DELAY,
    GAIN,
    OFFSET,
    SPEED,
    START,
    STOCK,
    WEIGHED,
)
from crninfer.problem.guesses import named_slots
from crninfer.problem.parameters import Role, Slot

if TYPE_CHECKING:
    from crninfer.problem.problem import Problem


def model_slots(problem: Problem) -> list[Slot]:
    """The named parameters that are not fixed, and the initial values that are not given."""
    network, own = problem.network, {*problem.rates.own.values()}
    wanted: dict[str, Role] = dict.fromkeys(network.parameter_names, "rate")
    for name in problem.observation.names:
        wanted.setdefault(name, "signal")
    for name in problem.start_names:
        wanted.setdefault(name, "start")
    for name, other in problem.stand_ins.items():
        wanted.setdefault(name, wanted.get(other, "signal"))
    wanted = {
        n: role
        for n, role in wanted.items()
        if network.is_parameter(n) and n not in own and n not in problem.known
    }
    first = np.array([x[0] for _, x in problem.traces])
    slots = [
        *named_slots(
            network,
            wanted,
            problem.samples,
            problem.observation,
            problem.initial,
            problem.scale,
            first[0],
            problem.stand_ins,
        )
    ]
    guesses = np.where(np.isnan(first), problem.scale / 2, np.maximum(first, 1e-4 * problem.scale))
    for r, i in np.argwhere(problem.initial.free).tolist():
        name = START + network.species[i]
        seen = bool(np.isfinite(first[r, i]))
        label = problem.data.runs[r].name
        slots.append(Slot(name, "estimate", guesses[r, i], problem.scale[i], 0.0, np.inf, seen, [r], label))
    return slots


def flaw_slots(problem: Problem) -> Iterator[Slot]:
    """A laboratory's errors, each with its size as a prior."""
    flaws, data = problem.flaws, problem.data

    def slot(name: str, sd: float, run: int | None = None) -> list[Slot]:
        runs, label = (None, None) if run is None else ([run], data.runs[run].name)
        return [Slot(name, "flaw", 0.0, sd, runs=runs, label=label, prior=Prior(0.0, sd))] if sd else []

    for c in np.flatnonzero(problem.samples.evidence == 1):  # a computed column has no instrument of its own
        yield from slot(GAIN + data.columns[c], flaws.gain)
        yield from slot(
            OFFSET + data.columns[c], flaws.offset * data.scale[c] * (not problem.observation.periods[c])
        )
    for r, given in enumerate(problem.initial.values):
        yield from slot(SPEED, flaws.speed, r) + slot(DELAY, flaws.delay, r)
        for i in np.flatnonzero(given > 0):
            yield from slot(WEIGHED + problem.network.species[i], flaws.weighed, r)
        for name in additions.added if (additions := data.runs[r].additions) else ():
            yield from slot(STOCK + name, flaws.weighed, r)
