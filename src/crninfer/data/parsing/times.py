"""The time column as numbers, whether it holds those, clock times or dates."""

import re
from datetime import datetime
from itertools import product

import numpy as np
import pandas as pd

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import is_time_unit, unit_of
from crninfer.data.parsing.numbers import convert, require_numbers, scan

_HOUR, _DAY = 3600, 86400
_DAWN = 6 * _HOUR  # few runs begin earlier in the day, so a smaller first time may be a stopwatch's
_CLOCK = re.compile(r"\+?(\d+):([0-5]\d(?:[.,]\d+)?)(?::([0-5]\d(?:[.,]\d+)?))?\s*([ap]m)?$", re.IGNORECASE)
_DATE = re.compile(r"\d+([-/.])\d+\1\d+|[a-z]{3}.*\d{2}", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.*\d)\s*([a-zµ]+)", re.IGNORECASE)
_DATE_FORMS = ["%Y %m %d"] + [
    f"{start} {year}"
    for start, year in product(["%d %m", "%m %d", "%d %b", "%b %d", "%d %B", "%B %d"], ["%Y", "%y"])
]


def read_times(
    block: Block, column: int, date: int | None, runs: np.ndarray, series: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, str | None]:
    """Each row's time, NaN where it has none, and their unit.

    `date` is a column that may complete clock times. Rows that share `series` were taken in turn.
    """
    name, unit = block.heading(column)[1:]
    unit = unit or (unit_of(name) if is_time_unit(name) else None)
    numbers = scan(block, column)
    if not numbers.unread:
        if unit in ("h:mm", "mm:ss") or block.heading(column).role == "date":
            block.refuse(
                "plain numbers under a heading for dates or clock times. Head it 'time (unit)'.", column
            )
        return require_numbers(block, column, numbers, plain=True).values, unit
    cells = block.text(column)
    first = cells[numbers.unread[0]]
    if not (_CLOCK.search(first) or _DATE.match(first) or re.match(r"\d+[- ][a-zA-Z]{3,9}[- ]\d\d", first)):
        return with_units(block, column, cells, unit)
    if date is not None and _CLOCK.match(first):
        days = pd.Series(block.text(date)).str.removesuffix(" 00:00:00").replace("", None).ffill().fillna("")
        cells = [cell and f"{day} {cell}" for day, cell in zip(days, cells)]
    if _CLOCK.match(cells[numbers.unread[0]]):
        seconds, elapsed = _clock_times(block, column, cells, unit, series)
    else:
        seconds, elapsed = _dates(block, column, cells, runs), False
    if not elapsed:
        seconds = _from_start(seconds, runs)
        notes.append(
            f"Counted the clock times or dates in {block.headings[column]!r} from each run's first row."
        )
    if unit in ("h:mm", "mm:ss") or not is_time_unit(unit):
        unit = "min" if _CLOCK.match(first) or np.nansum(seconds % _DAY) else "d"
    times = convert(seconds, "s", unit)
    assert times is not None
    return times, unit


def time_order(block: Block, column: int) -> np.ndarray:
    """Numbers that are equal where the times are, and rise as those first appear: all that runs are found by."""
    numbers = scan(block, column)
    return pd.factorize(block.columns[column])[0].astype(float) if numbers.unread else numbers.values


def _from_start(seconds: np.ndarray, runs: np.ndarray) -> np.ndarray:
    return np.round(seconds - pd.Series(seconds).groupby(runs).transform("min").to_numpy(), 6)


def with_units(
    block: Block, column: int, cells: list[str], unit: str | None
) -> tuple[np.ndarray, str | None]:
    """Cells such as `30 s` and `2 min`, in the heading's unit or else the first that appears."""
    matches = [_WITH_UNIT.fullmatch(cell) for cell in cells]
    parts = [
        (match[1], unit_of(match[2])) if match and is_time_unit(match[2]) else (cell, unit)
        for cell, match in zip(cells, matches)
    ]
    numbers = scan(block, column, [number for number, _ in parts])
    times = require_numbers(block, column, numbers, plain=True).values
    unit = unit or next(own for _, own in parts if own)
    for row, (_, own) in enumerate(parts):
        converted = convert(times[row], own, unit)
        if converted is None or (own is None and times[row] > 0):
            block.refuse(f"{cells[row]!r} has no unit that agrees with the other times.", column, row)
        times[row] = converted
    return times, unit


def _seconds(clock: re.Match[str]) -> float:
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in clock.groups()[:3])
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4].lower() == "pm")
    return hours * _HOUR + minutes * 60 + seconds


def _clock_times(
    block: Block, column: int, cells: list[str], unit: str | None, series: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Seconds, and whether they are a stopwatch's: one that shows under an hour at first, or over 24."""
    clocks = [_CLOCK.match(cell) for cell in cells]
    for row, clock in enumerate(clocks):
        if cells[row] and not clock:
            block.refuse(f"{cells[row][:40]!r} is not a clock time like the others.", column, row)
    seconds = np.array([_seconds(clock) if clock else np.nan for clock in clocks])
    short = np.array([bool(clock and not clock[3] and not clock[4]) for clock in clocks])
    if short.any() and unit in ("mm:ss", "min"):
        return np.where(short, seconds / 60, seconds), True
    starts = pd.Series(seconds).groupby(series).first()
    name = block.headings[column].lower()
    elapsed = starts.min() < _HOUR or np.nanmax(seconds) >= _DAY or "elapsed" in name or "duration" in name
    elapsed |= any(cell.startswith("+") for cell in cells)
    of_day = any(clock and clock[4] for clock in clocks)
    if not elapsed and not of_day and starts.min() < _DAWN and block.heading(column).role != "date":
        elapsed = unit in ("h:mm", "h", "min")
        if not elapsed:
            row = int(np.nanargmin(seconds))
            cause = f"{cells[row]!r} may be the time of day, or what a stopwatch showed"
            heads = "'time (h:mm)' or 'time (mm:ss)'" if short.any() else "'elapsed time'"
            block.refuse(f"{cause}. Head the column 'clock time', or else {heads}.", column, row)
    if elapsed and not of_day:
        if short.any() and unit not in ("h:mm", "h"):
            row = int(short.argmax())
            cause = f"{cells[row]!r} may be hours and minutes, or minutes and seconds"
            block.refuse(f"{cause}. Head the column 'time (h:mm)' or 'time (mm:ss)'.", column, row)
        return seconds, True
    steps = pd.Series(seconds).groupby(series).ffill().groupby(series).diff()
    if (doubtful := (steps < 0) & (steps >= -_DAY / 2)).any():
        cause = "the clock goes back, so this may be a later day. Sort the rows, or give dates too."
        block.refuse(cause, column, int(doubtful.argmax()))
    return seconds + _DAY * (steps < 0).groupby(series).cumsum().to_numpy(), False


def _dates(block: Block, column: int, cells: list[str], runs: np.ndarray) -> np.ndarray:
    """Seconds from some origin. Day and month may come in either order, if only one makes sense."""
    if all(re.match(r"\d{4}-|$", cell) for cell in cells):
        stamps = pd.to_datetime(pd.Series(cells), format="ISO8601", utc=True, errors="coerce")
        if stamps.count() == len(cells) - cells.count(""):
            return (stamps - stamps.min()).dt.total_seconds().to_numpy()
    clocks = [_CLOCK.search(cell) for cell in cells]
    within = np.array([_seconds(clock) if clock else 0.0 for clock in clocks])
    days = [cell[: clock.start()] if clock else cell for cell, clock in zip(cells, clocks)]
    codes, distinct = pd.factorize(np.array(days, object))
    readings, failed = [], 0
    for form in _DATE_FORMS:
        if form.startswith("%m") and "." in distinct[0]:
            continue  # with points, the day comes first
        ordinals = []
        try:
            for day in distinct:
                words = " ".join(re.findall(r"[^-/.,\s]+", day))
                ordinals.append(datetime.strptime(words, form).toordinal() if day else np.nan)
            readings.append(_from_start(np.array(ordinals)[codes] * _DAY + within, runs))
        except ValueError:
            failed = max(failed, len(ordinals))
    if not readings:
        row = days.index(distinct[failed])
        block.refuse(
            f"cannot read {cells[row][:40]!r} as a date. Write it like 2024-01-31 14:30.", column, row
        )
    if (differ := np.abs(readings[0] - readings[-1]) > 0).any():
        row = int(differ.argmax())
        cause = f"{cells[row]!r} may have the day or the month first. Write dates like 2024-01-31."
        block.refuse(cause, column, row)
    return readings[0]
