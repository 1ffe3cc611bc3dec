"""What a new run may vary: its starting values, its conditions, its additions and its length."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from crninfer.data.additions import VOLUME_NAME, Additions
from crninfer.data.additions_table import AdditionsLike
from crninfer.errors import InputError, nearest
from crninfer.network.expressions import TEMPERATURE, TIME, names
from crninfer.network.names import split, unquote
from crninfer.network.temperature import Temperature
from crninfer.planning.runs import earlier
from crninfer.planning.runs.dosing import Dosing, dosing_of
from crninfer.results.predict import ADDITIONS, added_species
from crninfer.results.record import Record

RangesLike = Mapping[str, float | tuple[float, float]] | str | Iterable[str] | None
"""`{"A": (0, 2), "B": 1}` or `A=0:2,B=1`, where `*` is every other species."""

Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Space:
    """A run is a point with a value for each name: the species, the conditions, and then those of the dosing."""

    record: Record
    names: tuple[str, ...]
    low: np.ndarray  # [name]
    high: np.ndarray  # [name]
    span: Range  # of time
    dosing: Dosing | None
    inherited: frozenset[str]  # species that nobody weighs out, so each network starts them as it did before
    dosing_notes: tuple[str, ...] = ()  # what became of the first run's additions, if the user gave none

    @classmethod
    def of(cls, record: Record, ranges: RangesLike, additions: AdditionsLike, explore: bool) -> Space:
        """What has no range is as in the first run; or, to `explore`, anywhere within what the earlier runs did."""
        given, usual = _parse(ranges), _within_earlier(record) if explore else _as_first_run(record)
        volume = given[VOLUME_NAME][1] if VOLUME_NAME in given and VOLUME_NAME not in usual else None
        additions, notes = _repeated(record, given) if additions is None else (additions, ())
        dosing = dosing_of(additions, record.data, record.species, given.keys() - {TIME}, volume)
        own = [*dosing.names, *[VOLUME_NAME] * (volume is not None)] if dosing else []
        _check(record, given, [*usual, *own])
        hidden = {*added_species(record), *(() if explore else earlier.unknown_starts(record))} - given.keys()
        rest = dict.fromkeys({*record.species} - hidden, given["*"]) if "*" in given else {}
        for name in earlier.unknown_starts(record):
            if name not in {*given, *rest, *hidden}:
                raise InputError(
                    f"{name} has no column of its own and its starting value was estimated, so no run can be "
                    f"planned without knowing it. Give it with --range '{name}=VALUE' or '{name}=LOW:HIGH'."
                )
        listed, first = tuple(dict.fromkeys([*usual, *own])), _as_first_run(record)
        limits = usual | rest | {name: first[name] for name in hidden} | given
        low, high = np.array([limits[name] for name in listed], float).T
        span = given.get(TIME, (0.0, earlier.longest(record)))
        space = cls(record, listed, low, high, span, dosing, frozenset(hidden), notes)
        if not space.amounts(high):
            raise InputError("range: every species is held at zero, so there is nothing to run.")
        space.additions(low)  # so that a faulty table shows now
        return space

    def values(self, point: Iterable[float]) -> dict[str, float]:
        return dict(zip(self.names, map(float, point)))

    def additions(self, point: Iterable[float]) -> Additions | None:
        return self.dosing.at(self.values(point)) if self.dosing else None

    def amounts(self, point: Iterable[float]) -> list[str]:
        """The species that this run starts with, or is given."""
        values, additions = self.values(point), self.additions(point)
        added = additions.added if additions else ()
        return [name for name in self.record.species if values[name] or name in added]

    def setting(self, point: Iterable[float]) -> dict[str, Any]:
        """As `roll` takes it."""
        values, record = self.values(point), self.record
        stated = (name for name in (*record.species, *record.data.conditions) if name not in self.inherited)
        dosed = {ADDITIONS: self.additions(point)} if self.dosing else {}
        return {name: values[name] for name in stated} | dosed


def acting_conditions(record: Record) -> set[str]:
    """Those that some network's rates or signals depend on."""
    used = {name for m in record.networks for name in (*m.network.formula_names, *names(*m.signals))}
    used |= {TEMPERATURE for model in record.networks if model.network.reference}
    return used & {*record.data.conditions}


def _loadings(record: Record) -> set[str]:
    """The conditions that were read as amounts, and so are in the species' unit."""
    named = record.settings.get("condition") or []
    return {*record.data.conditions} - {TEMPERATURE, "pH", *(named if isinstance(named, list) else [named])}


def unit_of_name(record: Record, name: str) -> str | None:
    data = record.data
    return (
        data.unit
        if name in (*record.species, *_loadings(record))
        else {TIME: data.time_unit, TEMPERATURE: data.temperature_unit}.get(name)
    )


def stated(record: Record, values: Mapping[str, float]) -> str:
    """As `A = 2 mM, temperature = 40 °C`."""
    return ", ".join(
        f"{name} = {x:.5g} {unit_of_name(record, name) or ''}".rstrip() for name, x in values.items()
    )


def _as_first_run(record: Record) -> dict[str, Range]:
    amounts = earlier.charged(record)[earlier.HELD_RUN].tolist()
    levels = {name: float(seen[earlier.HELD_RUN]) for name, seen in earlier.levels_seen(record).items()}
    return {name: (x, x) for name, x in (dict(zip(record.species, amounts)) | levels).items()}


def _repeated(record: Record, given: Mapping[str, Range]) -> tuple[Additions | None, tuple[str, ...]]:
    """The first run's additions, unless the ranges charge at the start all that it got only from them; and a note."""
    if (made := earlier.additions(record)) is None:
        return None, ()
    first, run = _as_first_run(record), record.data.runs[earlier.HELD_RUN].name
    fed = [name for name in made.added if not first[name][1]]
    if fed and all(given.get(name, (0, 0))[1] for name in fed):
        return None, (
            f"Make none of run {run}'s additions, since the ranges charge {', '.join(fed)} at the start.",
        )
    stated = np.isfinite(made.volume).any() and VOLUME_NAME not in given
    return made, (
        f"Make the additions of run {run}{f', to a volume of {made.start_volume:g}' * bool(stated)}.",
    )


def _within_earlier(record: Record) -> dict[str, Range]:
    """A condition stays between its least and its most, since a law says little beyond them."""
    amounts = {name: (0.0, float(f"{x:.2g}")) for name, x in zip(record.species, earlier.most_seen(record))}
    free = acting_conditions(record) - {p.by for model in record.networks for p in model.network.parameters}
    seen = earlier.levels_seen(record)
    levels = {name: (x.min(), x.max()) for name, x in seen.items() if name in free}
    if any(finding.kind == "unvaried" for finding in record.findings):
        # No rival can depend on a loading that never varied, so no criterion would ask for the run that tests it.
        untried = seen.keys() & _loadings(record) - acting_conditions(record)
        levels |= {n: (2 * x[0], 2 * x[0]) for n in untried if np.ptp(x := seen[n]) <= 0.1 * x.min()}
    return _as_first_run(record) | amounts | levels


def _parse(ranges: RangesLike) -> dict[str, Range]:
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
    except TypeError, ValueError:
        raise InputError(f"range: cannot read {ranges!r}. Write it as 'A=0:2,B=1'.") from None
    return found


def _check(record: Record, given: Mapping[str, Range], known: list[str]) -> None:
    signed = {name for name, seen in earlier.levels_seen(record).items() if seen.min() < 0} | {TEMPERATURE}
    for name, (low, high) in given.items():
        if name not in ("*", TIME, *known):
            hint = nearest(str(name), [*known, TIME])
            hint = " The data state no temperatures." if name == TEMPERATURE else hint
            raise InputError(
                f"range: {name!r} is not a species, a condition or a name in the additions.{hint}"
            )
        if not (-math.inf < low <= high < math.inf and (low >= 0 or name in signed)):
            least = "" if name in signed else "0 <= "
            raise InputError(
                f"range: {name} needs finite limits with {least}low <= high, not {low:g}:{high:g}."
            )
        if name == TEMPERATURE and Temperature(low, unit := record.data.temperature_unit or "K").kelvin <= 0:
            raise InputError(f"range: the temperature, in {unit}, must be above absolute zero.")
        if (name == TIME and high == 0) or (name == VOLUME_NAME and low == 0):
            raise InputError(f"range: {name} must be above zero.")
