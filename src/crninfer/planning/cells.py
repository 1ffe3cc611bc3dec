"""The cells of a user's table, and messages that say where a bad one is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import pandas as pd

from crninfer.data.parsing.block import Block
from crninfer.data.parsing.numbers import scan
from crninfer.data.tables import TableLike, read_block, read_table
from crninfer.errors import InputError, nearest
from crninfer.planning.money import plain_amounts, split_currency
from crninfer.planning.prices import Floats, Rows

_LISTED = 8  # names in a message


def spelling(cell: object) -> str:
    """One text for a cell however it was typed: 90, 90.0 and ' 90' agree, and an empty cell is ''."""
    if pd.isna(cell):
        return ""
    if isinstance(cell, Real) and not isinstance(cell, bool):
        return f"{float(cell):.15g}"
    return str(cell).strip()


def number(text: str) -> float:
    """NaN unless the text is a finite number."""
    try:
        value = float(text)
    except ValueError:
        return math.nan
    return value if math.isfinite(value) else math.nan


def listing(names: Sequence[str]) -> str:
    return ", ".join(names[:_LISTED]) + (
        f" and {len(names) - _LISTED:,} more" if len(names) > _LISTED else ""
    )


@dataclass(frozen=True, eq=False)
class NamedTable:
    frame: pd.DataFrame
    name: str
    file: TableLike | None = None  # that the frame was read from

    @classmethod
    def read(cls, source: TableLike, role: str) -> NamedTable:
        """`role` stands in for the file's name when the table comes from Python."""
        frame = read_table(source)
        sheet = cls(frame, role) if isinstance(source, pd.DataFrame) else cls(frame, str(source), source)
        if len(twice := sheet.frame.columns[sheet.frame.columns.duplicated()]):
            raise sheet.error(f"two columns are named {twice[0]!r}.")
        return sheet

    def error(self, cause: str, column: str | None = None, row: int | np.integer | None = None) -> InputError:
        place = [self.name]
        place += [] if row is None else [f"data row {row + 1}"]
        place += [] if column is None else [f"column {column!r}"]
        return InputError(f"{', '.join(place)}: {cause}")

    def column(self, name: str) -> pd.Series:
        if name not in self.frame.columns:
            names = [str(other) for other in self.frame.columns]
            hint = nearest(str(name), names) or f" The columns are {', '.join(names)}."
            raise self.error(f"there is no column {name!r}.{hint}")
        return self.frame[name]

    def levels(self, name: str) -> tuple[Rows, list[str]]:
        """Each row's place among the column's distinct spellings, and those spellings."""
        codes, cells = pd.factorize(self.column(name), use_na_sentinel=False)
        return merge_levels(codes, [spelling(cell) for cell in cells])

    @cached_property
    def _block(self) -> Block:
        return read_block(self.frame if self.file is None else self.file)

    def _place(self, name: str) -> int:
        """In the block. The frame calls a column with no heading `column 3`."""
        self.column(name)
        headings = [heading or f"column {j + 1}" for j, heading in enumerate(self._block.headings)]
        if self.file is None:  # a named index comes first in the block
            return len(headings) - self.frame.shape[1] + list(self.frame.columns).index(name)
        return headings.index(name)

    def cells(self, name: str) -> list[str]:
        """As they were written, with the words such as `nd` that the frame shows as missing."""
        place = self._place(name)
        return [
            "" if gap and self.file is None else cell
            for cell, gap in zip(self._block.text(place), self.column(name).isna())
        ]

    def numbers(self, name: str, advice: str = "", cells: list[str] | None = None) -> Floats:
        """NaN where the cell is empty. `cells` stands in for the column's own, and is read in the same way."""
        column = self.column(name)
        if (
            column.dtype.kind in "fiu"
            and not np.isinf(values := column.to_numpy(float, na_value=np.nan)).any()
        ):
            return values
        own = self.cells(name)
        cells = own if cells is None else cells
        read = scan(self._block, self._place(name), cells)
        wrong = ~np.isfinite(read.values) & np.array(list(map(bool, cells)), bool)
        if len(rows := np.flatnonzero(wrong if read.censored is None else wrong | read.censored)):
            raise self.error(f"{own[rows[0]]!r} is not a number.{advice}", name, rows[0])
        return read.values

    def amounts(self, name: str) -> Floats:
        """Sums of money, in one currency."""
        cells = self.cells(name)
        signs = {sign: row for row, cell in enumerate(cells) if (sign := split_currency(cell)[1])}
        if len(signs) > 1:
            cause = f"the prices are in {' and '.join(signs)}. Convert them to one currency."
            raise self.error(cause, name, max(signs.values()))
        plain = plain_amounts(cells)
        if None in plain:
            row = plain.index(None)
            cause = f"the mark in {cells[row]!r} may be decimal or set thousands apart."
            raise self.error(f"{cause} Write it with two decimals, or with no mark.", name, row)
        advice = " Write one sum, such as 30 or $30, with 0 for what is free."
        values = self.numbers(name, advice, [amount or "" for amount in plain])
        if len(bad := np.flatnonzero(~(values >= 0))):
            raise self.error("this needs a price of zero or more.", name, bad[0])
        return values


def merge_levels(codes: Rows, keys: list[str]) -> tuple[Rows, list[str]]:
    """Join the levels that share a key."""
    place = {key: i for i, key in enumerate(dict.fromkeys(keys))}
    return np.array([place[key] for key in keys], dtype=np.intp)[codes], list(place)
