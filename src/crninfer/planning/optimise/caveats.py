"""Why the best conditions may not be what they seem."""

from collections.abc import Iterator, Mapping

import numpy as np

from crninfer.network.expressions import TIME
from crninfer.planning.runs import earlier
from crninfer.planning.runs.space import Range, Space, acting_conditions
from crninfer.results.record import Record

_BEYOND = 0.02  # of what was seen, which weighing and noise would explain
_UNSEEN = 1.5  # times the most that was measured of a species


def seen(record: Record) -> dict[str, Range]:
    """The least and the most of each starting value and condition in the data, and of time."""
    amounts = {name: (x.min(), x.max()) for name, x in zip(record.species, earlier.charged(record).T)}
    runs = record.data.runs
    levels = {
        name: np.concatenate([run.conditions[name] for run in runs]) for name in earlier.levels_seen(record)
    }
    return (
        amounts | {n: (x.min(), x.max()) for n, x in levels.items()} | {TIME: (0.0, earlier.longest(record))}
    )


def extrapolations(space: Space, conditions: Mapping[str, float], peaks: np.ndarray) -> dict[str, str]:
    """By name, how the run leaves the data. `peaks` is [species] the most that each comes to."""
    record, found = space.record, {}
    for name, (low, high) in seen(record).items():
        leeway = _BEYOND * (high if name in record.species else high - low) + 1e-5 * abs(high)
        if not low - leeway <= conditions[name] <= high + leeway:
            had = f"only {low:.4g}" if high - low <= leeway else f"{low:.4g} to {high:.4g}"
            found[name] = f"{name} is {conditions[name]:.4g}, where the data have {had}"
    most, direct = earlier.most_seen(record), earlier.observation(record).direct
    for i, name in enumerate(record.species):
        if i in direct and name not in found and peaks[i] > _UNSEEN * most[i] > 0:
            found[name] = f"{name} reaches {peaks[i]:.3g}, where the data reach {most[i]:.3g}"
    additions = space.additions(conditions[name] for name in space.names)
    if additions and (new := [name for name in additions.added if name not in record.data.added]):
        found["additions"] = f"no earlier run was given {', '.join(new)} on the way"
    return found


def caveats(space: Space, conditions: Mapping[str, float]) -> Iterator[str]:
    record, first = space.record, space.record.data.runs[earlier.HELD_RUN]
    ranges = dict(zip((*space.names, TIME), (*zip(space.low, space.high), space.span)))
    free = [name for name, (low, high) in ranges.items() if low < high]
    if not record.adequate:
        yield "The model does not fit the data, so neither the conditions nor the probability can be trusted."
    if idle := [
        name for name in earlier.levels_seen(record) if name in free and name not in acting_conditions(record)
    ]:
        yield f"No rate depends on {', '.join(idle)}, so the result cannot say what it should be. Vary it in a run."
    statuses = {each.status for each in record.best.estimates} | {
        each.status for each in record.best.parameters
    }
    if statuses & {"unbounded", "inseparable", "ambiguous"}:
        yield "The data leave some parameters open. Away from the earlier runs, the probability may be too high."
    if by := [p.name for p in record.network.parameters if p.by]:
        yield f"What differs between runs is taken as in run {first.name}: {', '.join(by)}."
    yield from space.dosing_notes
    if ends := [name for name in free if name not in idle and conditions[name] in ranges[name]]:
        yield f"At an end of its range, so a wider one may do better: {', '.join(ends)}."
