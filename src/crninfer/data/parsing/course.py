"""One block, wide or long, as measured columns over time."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.conditions import Condition, read_condition, require_same
from crninfer.data.parsing.headings import Heading, parse_heading, time_columns, time_rank, unit_of
from crninfer.data.parsing.numbers import Numbers, convert, require_numbers, scan
from crninfer.data.parsing.times import read_times

_SPOILT = re.compile(r"[-~>]?[\d.,]+ ?(?:%|[^\W\d][\w/]*)?")  # such as `1.5 mM`: a measurement, not a label

Roles = dict[int, Heading]
"""The columns of a block that are still to be dealt with."""


class Measured(NamedTuple):
    name: str
    unit: str | None
    numbers: Numbers


class Course(NamedTuple):
    times: np.ndarray  # [row]
    time_unit: str | None
    runs: np.ndarray  # [row]; an index into `names`
    names: list[str]  # [""] when no column names the runs
    measured: list[Measured]
    conditions: list[Condition]
    ignored: set[str]  # the names in `ignore` that it had


def read_course(block: Block, ignore: Collection[str], notes: list[str]) -> Course | None:
    """None when the block has no time column."""
    roles = {j: block.heading(j) for j in range(len(block.headings))}
    ignored = {j: {head.name, block.headings[j]} & set(ignore) for j, head in roles.items()}
    roles = {j: head for j, head in roles.items() if not ignored[j]}
    time = _take_time(block, roles)
    if time is None or not len(block):
        return None
    date = next(iter(_having(roles, "date")), None)
    key, value = _take_long(block, roles)
    runs, names = _take_runs(block, roles, time)
    keys, species = (np.zeros(len(block), int), [""]) if key is None else block.labels(key)
    series = runs * len(species) + keys
    times, time_unit = read_times(block, time, date, runs, series, notes)
    conditions = [read_condition(block, j) for j in _having(roles, "temperature", "pH")]
    unit = next(iter(_having(roles, "unit")), None)
    columns = _measure(block, roles, value, series, times, notes)
    given = np.any([~np.isnan(column.numbers.values) for column in columns.values()], axis=0)
    for lacking, column in [(np.isnan(times), time), (np.array([not name for name in species])[keys], key)]:
        if column is not None and (given & lacking).any():
            block.refuse(
                "the row has a value, but this cell is empty.", column, int((given & lacking).argmax())
            )
    course = Course(
        times, time_unit, runs, names, [*columns.values()], conditions, set().union(*ignored.values())
    )
    if value in columns:
        return _widen(block, course, keys, species, unit, ignore)
    if unit is not None and columns:
        units = {unit_of(cell) or cell for cell in block.text(unit) if cell}
        if len(units) > 1:
            block.refuse("the unit changes from row to row. Put one unit in each heading instead.", unit)
        shared = next(iter(units), None)
        return course._replace(measured=[m._replace(unit=m.unit or shared) for m in course.measured])
    return course


def _having(roles: Roles, *wanted: str) -> list[int]:
    return [j for j, head in roles.items() if head.role in wanted]


def _take_time(block: Block, roles: Roles) -> int | None:
    headings = [text if j in roles else "" for j, text in enumerate(block.headings)]
    best = time_columns(headings)
    if not best:
        return None
    rivals = [j for j in roles if j != best[0] and time_rank(headings[j]) > 2 and headings[j] != "t"] + best[
        1:
    ]
    if rivals:
        pair = f"{headings[best[0]]!r} and {headings[rivals[0]]!r}"
        block.refuse(
            f"both {pair} look like the time. Drop one with --ignore, or put a species in square brackets; "
            "tables that stand side by side need to be stacked."
        )
    del roles[best[0]]
    return best[0]


def _take_long(block: Block, roles: Roles) -> tuple[int, int] | tuple[None, None]:
    """The columns that name the species and hold their values, if the table is long."""
    keys, values = _having(roles, "key"), _having(roles, "value") or _having(roles, "species")
    keys = sorted(keys, key=lambda j: roles[j].name.lower() == "name")
    if not keys or len(values) != 1:
        return None, None
    if roles[keys[0]].name.lower() == "name" and roles[values[0]].role != "value":
        return None, None
    del roles[keys[0]]
    return keys[0], values[0]


def _parts_courses(block: Block, column: int, series: np.ndarray, times: np.ndarray) -> bool:
    """Whether a column's labels tell apart several time courses that would otherwise be merged."""
    codes, names = block.labels(column)
    rows = pd.DataFrame({"series": series, "time": times, "label": codes})
    rows = rows[np.array([bool(name) for name in names])[codes]].drop_duplicates()
    rows = rows[rows.duplicated(["series", "label"], keep=False)]
    return bool(rows.duplicated(["series", "time"]).any())


def _take_runs(block: Block, roles: Roles, time: int) -> tuple[np.ndarray, list[str]]:
    nothing = np.zeros(len(block), int)
    columns = _having(roles, "run")
    if len(columns) > 1:
        pair = " and ".join(repr(block.headings[j]) for j in columns[:2])
        block.refuse(f"both {pair} name the runs. Drop one with --ignore, or join them in one column.")
    if not columns:
        # `sample` and its like name runs when their labels repeat, and single rows when they do not.
        for j in _having(roles, "label"):
            codes, names = block.labels(j)
            if len(names) > 1 and len(set(zip(codes, block.text(time)))) >= 2 * len(names):
                columns.append(j)
    if not columns:
        return nothing, [""]
    del roles[columns[0]]
    codes, names = block.labels(columns[0])
    limits.require_at_most(block.source, len(names), limits.MAX_RUNS, "runs")
    alike: dict[str, str] = {}
    for code, name in enumerate(names):
        other = alike.setdefault(unicodedata.normalize("NFKC", name).casefold().rstrip("."), name)
        if other != name:
            cause = f"{other!r} and {name!r} may be one run or two. Spell them alike, or further apart."
            block.refuse(cause, columns[0], int((codes == code).argmax()))
    if "" in names and len(names) > 1:
        blank = codes == names.index("")
        timed = blank & np.array([bool(cell) for cell in block.text(time)])
        # Merged cells name a run on its first row alone.
        if timed.any() and (blank[0] or (~blank).sum() >= len(names)):
            block.refuse("the row does not say which run it is from.", columns[0], int(timed.argmax()))
        codes = codes[np.maximum.accumulate(np.where(blank, 0, np.arange(len(block))))]
    return codes, names


def _measure(
    block: Block, roles: Roles, value: int | None, series: np.ndarray, times: np.ndarray, notes: list[str]
) -> dict[int, Measured]:
    """The columns of values, each with its standard deviations; in a long table, only `value`."""
    columns: dict[int, Measured] = {}
    for j, (role, name, unit) in roles.items():
        heading = block.headings[j]
        if role in ("temperature", "pH", "date", "remark"):
            notes.append(f"Did not take {heading!r} for a species.")
        if role not in ("species", "value", "label", "key"):
            continue
        numbers = scan(block, j)
        empty = np.isnan(numbers.values).all()
        if empty and not numbers.unread:
            notes += [f"Skipped the empty column {heading!r}."] if heading else []
        elif not heading and not empty:
            if j or not (np.diff(numbers.values) == 1).all():  # a row number may go without
                row = int((~np.isnan(numbers.values)).argmax())
                block.refuse("a value with no heading. Is a decimal comma splitting a number?", j, row)
        elif j == value or (value is None and not empty and role in ("species", "value")):
            columns[j] = Measured(name, unit, require_numbers(block, j, numbers))
        elif role == "species" and empty and all(map(_SPOILT.fullmatch, filter(None, block.text(j)))):
            require_numbers(block, j, numbers)
        elif _parts_courses(block, j, series, times):
            cause = "its labels seem to tell runs apart. Head it 'experiment', or drop it with --ignore."
            block.refuse(cause, j)
        else:
            notes.append(f"Skipped the column {heading or j + 1!r}, which holds no measurements.")
    for j in _having(roles, "sd"):
        _attach_sd(block, roles, j, columns)
    return columns


def _attach_sd(block: Block, roles: Roles, j: int, columns: dict[int, Measured]) -> None:
    _, name, unit = roles[j]
    if not name and block.headings[j].endswith(f"({unit})") and unit in [c.name for c in columns.values()]:
        name, unit = str(unit), None  # `sd(M)` is of the species M, where there is one
    numbers = require_numbers(block, j, scan(block, j), plain=True)
    if np.isnan(numbers.values).all():
        return
    owners = [i for i, column in columns.items() if column.name == name]
    if not name and (len(columns) == 1 or all(i + 1 in roles and roles[i + 1].role == "sd" for i in columns)):
        owners = [*columns] if len(columns) == 1 else [i for i in columns if i == j - 1]
    if not owners:
        cause = "cannot tell whose standard deviations these are. Head the column like 'A sd'"
        block.refuse(f"{cause}, or put its name in square brackets if it is a species.", j)
    owner = columns[owners[0]]
    sd = convert(numbers.values, unit, owner.unit)
    if sd is None or (unit == "%" and owner.unit is None):
        block.refuse(f"standard deviations must be in the unit of {owner.name!r}, not in {unit}.", j)
    if owner.numbers.sd is not None:
        block.refuse(f"{owner.name!r} has standard deviations already.", j)
    if (sd < 0).any():
        block.refuse("a standard deviation cannot be negative.", j, int((sd < 0).argmax()))
    columns[owners[0]] = owner._replace(numbers=owner.numbers._replace(sd=sd))


def _widen(
    block: Block,
    long: Course,
    keys: np.ndarray,
    species: list[str],
    unit: int | None,
    ignore: Collection[str],
) -> Course:
    """A long table with a column for each species. The nth replicates at a time share a row."""
    _, shared_unit, numbers = long.measured[0]
    index = pd.DataFrame({"run": long.runs, "time": long.times})
    index["replicate"] = index.groupby(["run", "time", keys], dropna=False).cumcount()
    rows = index.groupby(list(index), sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(rows, return_index=True)[1]
    limits.require_size(block.source, len(first), len(species))
    unit_codes, units = (np.zeros(len(block), int), [""]) if unit is None else block.labels(unit)

    def spread(cells: np.ndarray, own: np.ndarray, fill: float) -> np.ndarray:
        column = np.full(len(first), fill, cells.dtype)
        column[rows[own]] = cells
        return column

    measured, ignored = [], set(long.ignored)
    conditions = [condition.at(first) for condition in long.conditions]
    for condition in long.conditions:
        # Rows that merge must agree before one of them speaks for all.
        groups = pd.Series(long.runs).groupby(long.runs).indices.items()
        for run, own in groups:
            require_same(block.source, [(long.names[run] or "run1", own, [condition])])
    for key, own in pd.Series(keys).groupby(keys).indices.items():
        head = parse_heading(species[key])
        name = head.name if head.role in ("species", "temperature", "pH") else species[key]
        if not name or (names := {name, species[key]} & set(ignore)):
            ignored |= names if name else set()
            continue
        target, factors = head.unit, np.ones(len(own))
        for code in pd.unique(unit_codes[own]):
            given = (unit_of(units[code]) or units[code]) or head.unit or shared_unit
            target = target or given
            factor = convert(np.ones(1), given, target)
            if factor is None:
                block.refuse(f"{name!r} is in both {target} and {given}, which do not convert.", unit)
            factors[unit_codes[own] == code] = factor
        values = spread(numbers.values[own] * factors, own, np.nan)
        if head.role in ("temperature", "pH") or target in ("°C", "°F", "K"):
            conditions.append(
                Condition(Heading("pH" if head.role == "pH" else "temperature", name, target), values)
            )
            continue
        censored = None if numbers.censored is None else spread(numbers.censored[own], own, False)
        sd = None if numbers.sd is None else spread(numbers.sd[own] * factors, own, np.nan)
        measured.append(Measured(name, target, Numbers(values, censored, sd)))
    return Course(
        long.times[first], long.time_unit, long.runs[first], long.names, measured, conditions, ignored
    )
