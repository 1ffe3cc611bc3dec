"""The columns that hold measurements, each with its unit and standard deviations."""

import re
from typing import NamedTuple

import numpy as np

from crninfer.data.parsing.block import Block, Roles, having
from crninfer.data.parsing.conditions import Condition
from crninfer.data.parsing.numbers import Numbers, convert, require_numbers, scan
from crninfer.data.parsing.runs import parts_courses

_SPOILT = re.compile(r"[-~>]?[\d.,]+ ?(?:%|[^\W\d][\w/]*)?")  # such as `1.5 mM`: a measurement, not a label


class Measured(NamedTuple):
    name: str
    unit: str | None
    numbers: Numbers


class Course(NamedTuple):
    times: np.ndarray  # [row]
    time_unit: str | None
    runs: np.ndarray  # [row]; an index into `names`
    names: list[str]  # [""] when nothing tells runs apart
    measured: list[Measured]
    conditions: list[Condition]
    labels: dict[str, dict[int, str]]  # by heading and run


def measure(
    block: Block, roles: Roles, value: int | None, series: np.ndarray, times: np.ndarray, notes: list[str]
) -> dict[int, Measured]:
    """The columns of values, each with its standard deviations; in a long table, only `value`."""
    columns: dict[int, Measured] = {}
    for j, (role, name, unit) in roles.items():
        heading = block.headings[j]
        if role in ("time", "date", "remark"):
            notes.append(f"Did not take {heading!r} for a species.")
        if role not in ("species", "value", "label", "key"):
            continue
        numbers = scan(block, j)
        empty = np.isnan(numbers.values).all()
        if empty and not numbers.unread:
            notes += [f"Skipped the empty column {heading!r}."] if heading else []
        elif not heading and not empty and role != "label":
            block.refuse_unheaded(j, int((~np.isnan(numbers.values)).argmax()))
        elif j == value or (
            value is None and role in ("species", "value") and not _is_remark(block, j, numbers)
        ):
            columns[j] = Measured(name, unit, require_numbers(block, j, numbers))
        elif role == "species" and empty and _is_spoilt(block.text(j), series):
            require_numbers(block, j, numbers)
        elif "run" not in block.roles.values() and parts_courses(block, j, series, times):
            advice = f"Pass --run {heading or j + 1!r}, or drop it with --ignore."
            block.refuse(f"its labels seem to tell runs apart. {advice}", j)
        else:
            notes.append(f"Skipped the column {heading or j + 1!r}, which holds no measurements.")
    for j in having(roles, "sd"):
        _attach_sd(block, roles, j, columns)
    _require_one_scale(block, columns)
    return columns


def _is_remark(block: Block, column: int, numbers: Numbers) -> bool:
    """Whether a column is text, with at most a stray number among three remarks or more."""
    if not numbers.unread:
        return False
    count = np.count_nonzero(~np.isnan(numbers.values))
    if count != 1 or len(numbers.unread) < 3:
        return not count
    return not any(re.match(r"\W*\d", block.columns[column][row]) for row in numbers.unread)


def _is_spoilt(cells: list[str], series: np.ndarray) -> bool:
    """Whether cells are measurements typed with a unit, not labels such as a dose that each run keeps."""
    given = {(own, cell) for own, cell in zip(series.tolist(), cells) if cell}
    changing = len(given) > len({own for own, _ in given}) or len(given) == len(cells)
    return changing and all(_SPOILT.fullmatch(cell) for _, cell in given)


def _require_one_scale(block: Block, columns: dict[int, Measured]) -> None:
    """Beside cells shown as percentages, plain numbers up to about 1 may be fractions of the same whole."""
    if not any(block.units.get(j) == "%" for j in columns):
        return
    for j, (name, unit, numbers) in columns.items():
        if unit is None and np.nanmin(numbers.values) < np.nanmax(numbers.values) < 1.5:
            cause = "these may be fractions, and other columns are percentages"
            block.refuse(f"{cause}. Show them as percentages too, or head it '{name} (%)' if they are.", j)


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
