"""What the next run may be: the ranges of its starting values, and its possible sampling times."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crninfer.errors import InputError, nearest
from crninfer.network.expressions import TEMPERATURE
from crninfer.network.names import split, unquote
from crninfer.problem.conditions import level
from crninfer.problem.observe import Observation
from crninfer.results.columns import noise_sd, outlier_cells, stated_signals, without
from crninfer.results.predict import added_species
from crninfer.results.record import Record

RangesLike = Mapping[str, float | tuple[float, float]] | str | Iterable[str] | None
"""`{"A": (0, 2), "B": 1}` or `A=0:2,B=1`, where `*` is every other species."""

HELD_RUN = 0  # a new run has this one's conditions and parameters, as in `predict` and model.txt
MAX_SAMPLES = 200
_USUAL_SAMPLES = 30  # the most that the default asks for
_LEVELS = np.array([0.0, 0.1, 0.3, 0.6, 1.0])  # across a range


def rounded(values: np.ndarray) -> np.ndarray:
    """To three digits, which is what one can weigh out or time."""
    return np.array([float(f"{value:.3g}") for value in values])


def observation(record: Record) -> Observation:
    periods = np.array([record.periods.get(column, 0.0) for column in record.data.columns])
    return Observation(record.species, stated_signals(record), periods)


def estimated_initial(record: Record) -> np.ndarray:
    """[run, species] Which starting values were estimated rather than given."""
    given = record.given_initial
    return np.ones(record.best.initial.shape, bool) if given is None else np.isnan(given)


def earlier_initial(record: Record) -> np.ndarray:
    """[run, species] As given, without any error of weighing that was fitted; or else as estimated."""
    given, fitted = record.given_initial, record.best.initial
    return fitted if given is None else np.where(np.isnan(given), fitted, given)


def loadings(record: Record) -> list[str]:
    """The conditions that a plan may choose: amounts that the earlier runs varied, and that some law holds.

    Only a search of rate laws has rivals that differ in them; after any other, conditions are held.
    """
    data = record.data
    if not record.orders:
        return []
    used = {name for model in record.networks for e in model.estimates for name in e.reaction.names}
    return [
        name
        for name in data.conditions
        if name in used and name not in (*record.species, TEMPERATURE, "pH") and np.ptp(level(data, name)) > 0
        if level(data, name).min() >= 0
    ]


def choices(record: Record) -> tuple[str, ...]:
    """What a planned run's `start` has a value for."""
    return *record.species, *loadings(record)


def setting_of(record: Record, start: np.ndarray) -> dict[str, float]:
    """The starting values and the conditions of a new run."""
    levels = {name: float(f"{level(record.data, name)[HELD_RUN]:.6g}") for name in record.data.conditions}
    return levels | dict(zip(choices(record), start.tolist()))


def in_stock(record: Record) -> list[str]:
    """The species that some earlier run started with, beyond what noise would explain."""
    floor, sd = np.zeros(len(record.species)), noise_sd(record, np.zeros(len(record.data.columns)))
    for species, (column, coefficient) in observation(record).direct.items():
        floor[species] = 4 * sd[column] / coefficient
    used = (earlier_initial(record) > floor * estimated_initial(record)).any(axis=0)
    return [name for name, present in zip(record.species, used) if present]


@dataclass(frozen=True, eq=False)
class Space:
    low: np.ndarray  # [species, then loading]
    high: np.ndarray  # [species, then loading]
    duration: float
    samples: int  # after the start

    @classmethod
    def of(cls, record: Record, ranges: RangesLike, duration: float | None, samples: int | None) -> "Space":
        """By default, stay within what the earlier runs did."""
        runs = [run.times - start for run, start in zip(record.data.runs, record.start_times)]
        if duration is None:
            duration = max(times[-1] for times in runs)
        if samples is None:
            samples = int(np.clip(max(len(np.unique(times[times > 0])) for times in runs), 2, _USUAL_SAMPLES))
        if not 0 < duration < math.inf:
            raise InputError(f"duration must be a positive number, not {duration}.")
        if not isinstance(samples, int | np.integer) or not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"samples must be a whole number from 1 to {MAX_SAMPLES}, not {samples!r}.")
        low, high = _limits(record, _parse(ranges, choices(record))).T
        return cls(low, high, float(duration), int(samples))

    @cached_property
    def levels(self) -> np.ndarray:
        """[species, level] The starting values on offer."""
        inner = (rounded(low + _LEVELS[1:-1] * (high - low)) for low, high in zip(self.low, self.high))
        return np.column_stack([self.low, list(inner), self.high]).clip(self.low[:, None], self.high[:, None])

    @cached_property
    def times(self) -> np.ndarray:
        """The sampling times on offer, closer together at first, when rates are highest."""
        steps = np.linspace(0, 1, max(48, 2 * self.samples) + 1)[1:-1]
        return np.unique(np.append(rounded(self.duration * steps**1.5), self.duration).clip(0, self.duration))

    @cached_property
    def regular(self) -> np.ndarray:
        """[sample] A schedule that needs no model, as indices into `times`; it ends with the run."""
        return len(self.times) * np.arange(1, self.samples + 1) // self.samples - 1


def _parse(ranges: RangesLike, species: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    found = {}
    try:
        if isinstance(ranges, Mapping):
            pairs = list(ranges.items())
        else:
            lines = [ranges] if isinstance(ranges, str) else ranges or ()
            items = (split(item, "=") for line in lines for item in split(line, ",") if item)
            pairs = [(unquote(name), text.split(":")) for name, text in items]  # type: ignore[misc]
        for name, given in pairs:
            ends = np.array(given, float, ndmin=1)
            low, high = ends if len(ends) != 1 else ends.repeat(2)
            found[name] = float(low), float(high)
    except (TypeError, ValueError):
        raise InputError(f"range: cannot read {ranges!r}. Write it as 'A=0:2,B=1'.") from None
    for name, (low, high) in found.items():
        if name not in ("*", *species):
            raise InputError(f"range: {name!r} is not a species.{nearest(str(name), species)}")
        if not 0 <= low <= high < math.inf:
            raise InputError(
                f"range: {name} needs finite limits with 0 <= low <= high, not {low:g}:{high:g}."
            )
    return found


def _limits(record: Record, given: Mapping[str, tuple[float, float]]) -> np.ndarray:
    """[species, (low, high)] From zero to the most that was measured or that any run started with.

    Loadings follow, each between its least and its most, since an order says little beyond them.
    """
    direct, unsure, limits = observation(record).direct, estimated_initial(record), []
    runs = without(record.data, outlier_cells(record)).runs
    tops = np.fmax.reduce(np.concatenate([run.measured for run in runs]), initial=0.0)
    for i, name in enumerate(record.species):
        limit = given.get(name, (0.0, 0.0) if name in added_species(record) else given.get("*"))
        if limit is None and i not in direct and unsure[:, i].any():
            raise InputError(
                f"{name} has no column of its own and its starting value was estimated, so no run can be "
                f"planned without knowing it. Give it with --range '{name}=VALUE' or '{name}=LOW:HIGH'."
            )
        most = earlier_initial(record)[:, i].max()
        if i in direct:
            most = max(most, tops[direct[i][0]] / direct[i][1])
        limits.append(limit or (0.0, float(f"{most:.2g}")))
    if not np.any(limits):
        raise InputError("range: every species is held at zero, so there is nothing to run.")
    seen = {name: level(record.data, name) for name in loadings(record)}
    return np.array([*limits, *(given.get(name, (x.min(), x.max())) for name, x in seen.items())])
