"""A table of additions, with a row for each dose, feed or withdrawal."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from crninfer.data.additions import VOLUME_NAME, Additions
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import folded, is_time_unit, parse_heading, time_unit
from crninfer.data.parsing.numbers import convert, require_numbers, scan
from crninfer.data.parsing.times import with_units
from crninfer.data.tables import TableLike, read_block
from crninfer.errors import InputError, nearest

type AdditionsLike = Additions | TableLike | Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
"""A file or a frame; or what makes a frame, such as a list of rows."""

MAX_ADDITIONS = 10_000  # rows; each restarts the solver
_UNTIL = re.compile(r"until(?![^\W_]).*", re.IGNORECASE)
_VOLUME = re.compile(r"vol(?:ume|\.)?(?:[\s_/,(\[]+(?P<unit>[^])]*)[])]?)?", re.IGNORECASE)
_LITRES = {"l": 1.0, "dl": 0.1, "ml": 1e-3, "cm3": 1e-3, "ul": 1e-6, "μl": 1e-6, "m3": 1e3}


def volume_unit(heading: str) -> str | None:
    """The unit of a column of volumes, which may be empty; None for any other column."""
    match = _VOLUME.fullmatch(folded(heading).strip())
    return (match["unit"] or "").replace(" ", "") if match else None


def _numbers(block: Block, column: int) -> np.ndarray:
    """An empty cell or a dash means none. One that says that the value is unknown must not pass for that."""
    values = require_numbers(block, column, scan(block, column), plain=True).values
    for row, cell in enumerate(block.text(column)):
        if np.isnan(values[row]) and cell.strip(" -–—"):
            block.refuse(f"{cell!r} is no number. Give one, or leave the cell empty.", column, row)
    return values


def _times(block: Block, column: int, default: str | None, target: str | None) -> np.ndarray:
    unit = time_unit(block.units.get(column, block.headings[column])) or default
    if scan(block, column).unread:
        if not any(is_time_unit(re.sub(r".*\d\s*", "", cell)) for cell in block.text(column)):
            _numbers(block, column)
        times, unit = with_units(block, column, block.text(column), unit)
    else:
        times = _numbers(block, column)
    if (converted := convert(times, unit, target)) is None:
        block.refuse(f"cannot convert {unit} to {target}, the data's unit of time.", column)
    return converted


def _amounts(block: Block, columns: Sequence[int], unit: str | None) -> dict[str, np.ndarray]:
    found: dict[str, np.ndarray] = {}
    for j in columns:
        role, name, own = block.heading(j)
        if role in ("remark", "label") or (not name and (j == 0 or not block.filled(j).any())):
            continue
        if role != "species" or not name or name in found:
            block.refuse("besides time, experiment, until and volume, each column must name one species.", j)
        unit = unit or own
        if (values := convert(np.nan_to_num(_numbers(block, j)), own, unit)) is None:
            block.refuse(f"cannot convert {own} to {unit}; give the concentration in what is added.", j)
        if (values < 0).any():
            block.refuse(
                "a concentration cannot be negative; a withdrawal is a negative volume.",
                j,
                int(values.argmin()),
            )
        found[name] = values
    return found


def additions_block(source: AdditionsLike) -> Block:
    if isinstance(source, Mapping | list | tuple):
        scalar = isinstance(source, Mapping) and all(np.ndim(value) == 0 for value in source.values())
        try:
            source = pd.DataFrame([source] if scalar else source)
        except ValueError as error:
            raise InputError(f"additions: {error}.") from None
    block = read_block(source, lambda text: parse_heading(text).role == "time").without_blank_rows()  # type: ignore[arg-type]
    block.source = "additions" if block.source == "data" else block.source
    if len(block) > MAX_ADDITIONS:
        block.refuse(f"the limit is {MAX_ADDITIONS:,} rows; give a steady feed as one row with 'until'.")
    return block


def _only(block: Block, columns: list[int], what: str) -> int | None:
    if len(columns) > 1:
        block.refuse(f"two columns give the {what}.", columns[1])
    return columns[0] if columns else None


def read_additions(
    source: AdditionsLike,
    volumes: Mapping[str, tuple[float, str] | None],
    clock_unit: str | None = None,
    unit: str | None = None,
) -> dict[str, Additions]:
    """By run, for those that have any. `volumes` gives every run's starting volume and its unit, where known."""
    return additions_in(additions_block(source), volumes, clock_unit, unit)


def column_role(block: Block, column: int) -> str | None:
    """`time`, `until`, `volume` or the name of a species; None for a column of text."""
    if _UNTIL.fullmatch(block.headings[column]):
        return "until"
    if volume_unit(block.headings[column]) is not None:
        return VOLUME_NAME
    role, name, _ = block.heading(column)
    return "time" if column in block.times() else name if role == "species" else None


def additions_in(
    block: Block, volumes: Mapping[str, tuple[float, str] | None], clock_unit: str | None, unit: str | None
) -> dict[str, Additions]:
    everything = range(len(block.headings))
    until = _only(block, [j for j in everything if column_role(block, j) == "until"], "end of a feed")
    volume = _only(block, [j for j in everything if column_role(block, j) == VOLUME_NAME], "volume")
    named = _only(block, [j for j in everything if block.heading(j).role == "run"], "experiment")
    if named is None:
        named = next((j for j in everything if block.heading(j).role == "label"), None)
    if (clock := _only(block, [j for j in block.times() if j != until], "time")) is None:
        block.refuse("a table of additions needs a 'time' column.")
    times = _times(block, clock, None, clock_unit)
    own_unit = time_unit(block.units.get(clock, block.headings[clock]))
    ends = times if until is None else _times(block, until, own_unit, clock_unit or own_unit)
    ends = np.where(np.isnan(ends), times, ends)
    sizes = np.nan * times if volume is None else _numbers(block, volume)
    amounts = _amounts(block, [j for j in everything if j not in (clock, until, volume, named)], unit)
    table = np.array([*amounts.values()]).reshape(len(amounts), len(block)).T
    for faulty, cause, column in [
        (np.isnan(times), "the row has no time.", clock),
        (ends < times, "a feed cannot end before it begins.", until),
        (
            (sizes <= 0) & table.any(axis=1),
            "a solution that is added needs a positive volume, or an empty cell.",
            volume,
        ),
    ]:
        if faulty.any():
            block.refuse(cause, column, int(faulty.argmax()))
    found = {}
    for run, rows in _rows(block, named, [*volumes]).items():
        made = Additions(tuple(amounts), times[rows], ends[rows], sizes[rows], table[rows])
        if volume is not None and np.isfinite(made.volume).any():
            made = replace(made, start_volume=_start_volume(block, volume, volumes[run]))
        made.stages(made.species, 0.0)  # which refuses to empty the vessel
        found[run] = made
    return found


def _start_volume(block: Block, column: int, given: tuple[float, str] | None) -> float:
    if given is None or not given[0] > 0:
        block.refuse(
            f"volumes are added, so give the starting one among the initial values, as '{VOLUME_NAME}=10'."
        )
    own = volume_unit(block.headings[column]) or folded(block.units.get(column, ""))
    if not (own and given[1]) or own == given[1]:
        return given[0]
    if not {own, given[1]} <= _LITRES.keys():
        block.refuse(f"cannot convert the starting volume from {given[1]}.", column)
    return given[0] * _LITRES[given[1]] / _LITRES[own]


def _rows(block: Block, column: int | None, runs: Sequence[str]) -> dict[str, np.ndarray]:
    """Without a column of runs, every row is for each. A lone run with no name takes the rows of a lone experiment."""
    if column is None or not len(block):
        return dict.fromkeys(runs if len(block) else (), np.arange(len(block)))
    codes, names = block.labels(column)
    if runs == [""] and len(names) == 1:
        return {"": np.arange(len(block))}
    for code, name in enumerate(names):
        if name not in runs:
            cause = (
                f"there is no run {name!r}.{nearest(name, runs)}"
                if name
                else "the row does not say which run it is for."
            )
            cause = "one run is simulated, so give the rows of one experiment." if runs == [""] else cause
            block.refuse(cause, column, int((codes == code).argmax()))
    return {name: np.flatnonzero(codes == code) for code, name in enumerate(names)}
