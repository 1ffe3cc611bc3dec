"""Known inputs: the temperature, the pH, and any column that the user calls a condition."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from crninfer.data.parsing.block import Block, Roles, having
from crninfer.data.parsing.headings import Heading, unit_of
from crninfer.data.parsing.numbers import convert, require_numbers, scan
from crninfer.errors import InputError
from crninfer.network.temperature import SCALES

_SAME = {"temperature": 0.5, "pH": 0.05}  # what a thermostat or a buffer holds; less is no difference
_CLASH = {"temperature": 2.0, "pH": 0.5}  # two readings at one moment that differ by more are of two flasks
_DEGREES = re.compile(r"(?<=\d)\s*([°º]\s*[CF]?|[CFK℃])$")
MAYBE_TEMPERATURE = re.compile(r"T(?:[ _]\w+|[rjCK]|set)?")


class Condition(NamedTuple):
    heading: Heading
    values: np.ndarray  # [row]; NaN where none is given
    words: np.ndarray | None = None  # [row]; text such as `RT`, or empty

    @property
    def name(self) -> str:
        return self.heading.name if self.heading.role == "condition" else self.heading.role

    def at(self, rows: np.ndarray) -> Condition:
        return Condition(self.heading, self.values[rows], None if self.words is None else self.words[rows])


def read_condition(block: Block, column: int) -> Condition:
    heading = block.heading(column)
    if heading.role == "condition" or block.columns[column].dtype != object:
        return Condition(heading, require_numbers(block, column, scan(block, column), plain=True).values)
    texts = block.text(column)
    numbers = scan(block, column, [_DEGREES.sub("", cell) for cell in texts])
    values = require_numbers(block, column, numbers._replace(unread=())).values
    units = np.array([unit_of(match[1]) if (match := _DEGREES.search(cell)) else None for cell in texts])
    for unit in filter(None, dict.fromkeys(units)):
        heading = heading._replace(unit=heading.unit if heading.unit in SCALES else unit)
        values[units == unit] = _degrees(values[units == unit], unit, str(heading.unit))
    words = np.full(len(texts), "", object)
    words[list(numbers.unread)] = [texts[row].casefold() for row in numbers.unread]
    return Condition(heading, values, words)


def take_conditions(
    block: Block, roles: Roles, runs: np.ndarray, times: np.ndarray, notes: list[str]
) -> list[Condition]:
    for j in having(roles, "species"):
        if MAYBE_TEMPERATURE.fullmatch(block.headings[j]) and _is_temperature(block, roles, j, runs):
            block.roles[j] = "temperature"
            roles[j] = block.heading(j)
            name = block.headings[j]
            notes.append(f"Took {name!r} for the temperature. If it is a species, head it '[{name}]'.")
    conditions = []
    for j in having(roles, "temperature", "pH", "condition"):
        condition = read_condition(block, j)
        conditions.append(condition)
        del roles[j]
        if condition.name in _CLASH:
            moments = pd.Series(condition.values).groupby([runs, times])
            low, high = moments.transform("min"), moments.transform("max")
            if (clash := (high - low > _CLASH[condition.name]).to_numpy()).any():
                row = int(clash.argmax())
                cause = f"it is both {low[row]:g} and {high[row]:g} at one time"
                block.refuse(f"{cause}. Give each run a name of its own in an 'experiment' column.", j, row)
    return conditions


def _is_temperature(block: Block, roles: Roles, column: int, runs: np.ndarray) -> bool:
    """A bare `T` is one if it is at 10 or more, and holds steady in each run or dwarfs every species."""
    values = pd.Series(scan(block, column).values)
    others = [scan(block, j).values for j in having(roles, "species", "value") if j != column]
    if not others or not 10 <= values.max() <= 1500 or having(roles, "temperature"):
        return False
    drift = (values.groupby(runs).max() - values.groupby(runs).min()).max()
    steady = drift <= min(3, 0.1 * values.max()) and len(values) > len(np.unique(runs))
    return bool(steady or values.min() > max(10, 5 * np.fmax.reduce(np.concatenate(others), initial=0)))


def _degrees(values: np.ndarray, unit: str, target: str) -> np.ndarray:
    (slope, offset), (new_slope, new_offset) = SCALES[unit], SCALES[target]
    return values if unit == target else np.round((values * slope + offset - new_offset) / new_slope, 9)


def filled(times: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The values on the wanted rows of a run. Gaps are interpolated in time, and the ends are held."""
    known = np.isfinite(times) & np.isfinite(values)
    between = np.interp(times[wanted], times[known], values[known])
    return np.where(known[wanted], values[wanted], between)


class Logged(NamedTuple):
    """A run's conditions as its table gives them."""

    times: np.ndarray  # [row], sorted
    kept: np.ndarray  # [row]; true where something was measured
    conditions: list[Condition]


def settle(
    source: str, runs: dict[str, Logged], unit: str | None, notes: list[str]
) -> tuple[list[dict[str, np.ndarray]], str | None]:
    """Each run's conditions, with the same names and units in all and no gaps; and the temperature's unit."""
    settled: dict[str, dict[str, np.ndarray]] = {run: {} for run in runs}
    degrees = None
    for name in dict.fromkeys(condition.name for run in runs.values() for condition in run.conditions):
        given = _given(source, name, runs, notes)
        if name == "temperature" and given:
            values, degrees = _temperatures(source, given, notes)
        else:
            values = _in_one_unit(source, name, given, unit, notes)
        if len(values) == len(runs):
            for run, own in values.items():
                settled[run][name] = filled(runs[run].times, own, runs[run].kept)
            continue
        lacking = next(run for run in runs if run not in values)
        means = [np.nanmean(own) for own in values.values()]
        drifts = [np.nanmax(own) - np.nanmin(own) for own in values.values()]
        if values and (np.ptp(means) > _SAME.get(name, 0) or max(drifts) > _CLASH.get(name, 0)):
            raise InputError(
                f"{source}: run {lacking!r} gives no {name}, which varies in the others. Fill it in, "
                f"or pass --ignore {next(iter(given.values())).heading.name!r}."
            )
        reason = f"run {lacking!r} gives none and the others agree" if values else "no run gives it a number"
        notes.append(f"Left out the condition {name!r}, since {reason}.")
    return list(settled.values()), degrees if "temperature" in next(iter(settled.values())) else None


def _given(source: str, name: str, runs: dict[str, Logged], notes: list[str]) -> dict[str, Condition]:
    """For each run that has numbers for a condition, its first column of them. Words must all be the same."""
    given: dict[str, Condition] = {}
    levels: dict[str, str] = {}
    for run, logged in runs.items():
        for condition in (condition for condition in logged.conditions if condition.name == name):
            heading = condition.heading.name
            if run in given:
                notes.append(f"Took the {name} from {given[run].heading.name!r}, not from {heading!r}.")
                continue
            if (np.isfinite(condition.values) & np.isfinite(logged.times)).any():
                given[run] = condition
                levels.setdefault("a number", run)
            for word in filter(None, () if condition.words is None else condition.words):
                levels.setdefault(repr(word), run)
            if len(levels) > 1:
                (level, first), (other, second) = list(levels.items())[:2]
                who = f"runs {first!r} and {second!r}" if first != second else f"the rows of run {first!r}"
                raise InputError(
                    f"{source}: {who} differ in {heading!r} ({level} and {other}). Write each as a number, "
                    f"or pass --ignore {heading!r}."
                )
    return given


def _temperatures(
    source: str, given: dict[str, Condition], notes: list[str]
) -> tuple[dict[str, np.ndarray], str]:
    units = {run: str(own.heading.unit) for run, own in given.items() if own.heading.unit in SCALES}
    if bare := [run for run in given if run not in units]:
        values = np.concatenate([given[run].values for run in bare])
        # Kelvin reach the melting point of ice, and seldom go under dry ice; few flasks are so hot in °C.
        guess = "K" if np.nanmin(values) >= 190 and np.nanmax(values) >= 273 else "°C"
        name = given[bare[0]].heading.name
        notes.append(f"Took {name!r} to be in {guess}. If it is not, put its unit in the heading.")
        units |= dict.fromkeys(bare, guess)
    target = next(iter(units.values()))
    for run, unit in units.items():
        if np.nanmin(_degrees(given[run].values, unit, "K")) <= 0:
            cause = f"{np.nanmin(given[run].values):g} {unit} in run {run!r} is not above absolute zero"
            raise InputError(f"{source}: {cause}. Correct the cell or its unit, or leave it empty.")
        if unit != target:
            notes.append(f"Converted temperatures from {unit} to {target}.")
    return {run: _degrees(own.values, units[run], target) for run, own in given.items()}, target


def _in_one_unit(
    source: str, name: str, given: dict[str, Condition], unit: str | None, notes: list[str]
) -> dict[str, np.ndarray]:
    """In the species' unit where it converts, since a mechanism may have the condition as one of them."""
    first = next((own.heading.unit for own in given.values() if own.heading.unit), None)
    target = unit if unit and convert(np.ones(1), first, unit) is not None else first
    values = {}
    for run, (heading, own, _) in given.items():
        if (converted := convert(own, heading.unit, target)) is None:
            raise InputError(
                f"{source}: {name!r} is in both {target} and {heading.unit}, which do not convert."
            )
        if heading.unit not in (None, target):
            notes.append(f"Converted {name!r} from {heading.unit} to {target}.")
        values[run] = converted
    return values
