"""A block is one table: headings over columns of cells, which knows where each cell came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.headings import Heading, Role, parse_heading, time_columns, time_unit, unit_of
from crninfer.data.parsing.sheets import spell
from crninfer.errors import InputError

_SMALL = 2000  # cells; up to here, one array of objects comes faster than a Series for each column

type Roles = dict[int, Heading]
"""The columns of a block that are still to be dealt with."""


def having(roles: Roles, *wanted: Role) -> list[int]:
    return [j for j, head in roles.items() if head.role in wanted]


@dataclass(eq=False)
class Block:
    source: str  # what messages call it
    headings: list[str]
    columns: list[np.ndarray]  # [column][row]; each of floats, or of text
    lines: Sequence[object] | pd.Index  # [row]
    separator: str = ""  # of a text file
    units: dict[int, str] = field(default_factory=dict)  # from a row of their own
    titles: list[str] = field(default_factory=list)  # the lines above it, nearest first
    above: list[list[str]] = field(default_factory=list)  # the cells of those lines
    roles: dict[int, Role] = field(default_factory=dict)  # settled by the user, or by the layout
    name: str = ""  # of the run, if it stood beside others

    def __len__(self) -> int:
        return len(self.lines)

    def heading(self, column: int) -> Heading:
        text = self.headings[column]
        head = parse_heading(text)
        if column in self.units and head.unit != (unit_of(self.units[column]) or self.units[column]):
            with_unit = parse_heading(f"{text} ({self.units[column]})")
            head = with_unit if with_unit.unit else head
        role = self.roles.get(column, head.role)
        if role == head.role or (role, head.role) == ("time", "date"):
            return head
        unit = time_unit(self.units.get(column, text)) if role == "time" else None
        return Heading(role, head.name or text, head.unit or unit)

    def times(self) -> list[int]:
        """The columns with the best claim to be the time."""
        chosen = [j for j, role in self.roles.items() if role == "time"]
        if chosen:
            return sorted(chosen)
        return time_columns(["" if j in self.roles else text for j, text in enumerate(self.headings)])

    def select(self, columns: dict[int, str]) -> Block:
        """Some of the columns, under the headings given."""
        return replace(
            self,
            headings=list(columns.values()),
            columns=[self.columns[j] for j in columns],
            units={i: self.units[j] for i, j in enumerate(columns) if j in self.units},
            roles={i: self.roles[j] for i, j in enumerate(columns) if j in self.roles},
            above=[[row[j] if j < len(row) else "" for j in columns] for row in self.above],
        )

    def rows(self, rows: np.ndarray) -> Block:
        lines = [self.lines[i] for i in rows.tolist()]
        return replace(self, columns=[cells[rows] for cells in self.columns], lines=lines)

    def without_blank_rows(self) -> Block:
        used = np.any([self.filled(j) for j in range(len(self.columns))], axis=0)
        return self if used.all() else self.rows(np.flatnonzero(used))

    def filled(self, column: int) -> np.ndarray:
        """[row]; true where the cell is not empty."""
        cells = self.columns[column]
        return cells != "" if cells.dtype == object else ~np.isnan(cells)

    def refuse(self, cause: str, column: int | None = None, row: int | None = None) -> NoReturn:
        place = [self.source]
        if row is not None:
            place.append(f"{'line' if self.separator else 'row'} {self.lines[row]}")
        if column is not None:
            place.append(f"column {repr(self.headings[column]) if self.headings[column] else column + 1}")
        raise InputError(f"{', '.join(place)}: {cause}")

    def refuse_unheaded(self, column: int, row: int) -> NoReturn:
        advice = "Is a decimal comma splitting a number?" if self.separator == "," else "Give the column one."
        self.refuse(f"a value with no heading. {advice}", column, row)

    def text(self, column: int) -> list[str]:
        cells = self.columns[column]
        if cells.dtype == object:
            return cells.tolist()
        return ["" if cell != cell else spell(cell) for cell in cells.tolist()]

    def labels(self, column: int) -> tuple[np.ndarray, list[str]]:
        """Each row's index into the distinct names, where 1 and 1.0 are both `1`."""
        codes, cells = pd.factorize(self.columns[column], use_na_sentinel=False)
        names = ["" if cell != cell else " ".join(spell(cell).split()) for cell in cells]
        index: dict[str, int] = {}
        merged = [index.setdefault(re.sub(r"^(\d+)[.,]0+$", r"\1", name), len(index)) for name in names]
        return np.array(merged, int)[codes], list(index)

    @cached_property
    def all_text(self) -> str:
        return "\n".join("\n".join(cells) for cells in self.columns if cells.dtype == object)


def frame_block(frame: pd.DataFrame, source: str) -> Block:
    """An index that has a name, or that holds times, counts as a column."""
    limits.require_size(source, *frame.shape)
    if frame.columns.nlevels > 1:
        raise InputError(f"{source}: the columns have several levels of headings; give each one name.")
    names = frame.columns.tolist()
    cells = frame.to_numpy(object).T if frame.size <= _SMALL else [series for _, series in frame.items()]
    headings, columns = list(map(spell, names)), list(map(_cells, cells))
    timed = frame.index.dtype.kind in "mM"
    for level, name in reversed(list(enumerate(frame.index.names))):
        if (name is not None or timed) and name not in names:
            headings.insert(0, spell(name or "time"))
            columns.insert(0, _cells(frame.index.get_level_values(level)))
    return Block(source, headings, columns, frame.index)


def _cells(values: np.ndarray | pd.Series | pd.Index) -> np.ndarray:
    if not isinstance(values, np.ndarray):
        if values.dtype.kind in "fiu":
            return values.to_numpy(float, na_value=np.nan)
    elif pd.api.types.infer_dtype(values, skipna=False) in ("floating", "integer"):
        return values.astype(float)
    codes, cells = pd.factorize(np.asarray(values, object))
    return np.array([*map(spell, cells), ""], object)[codes]
