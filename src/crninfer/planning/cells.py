"""The cells of a user's table, and messages that say where a bad one is."""

import math
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from crninfer.data.tables import TableLike, read_table
from crninfer.errors import InputError, nearest
from crninfer.planning.prices import Floats, Rows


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


@dataclass(frozen=True, eq=False)
class Sheet:
    frame: pd.DataFrame
    name: str

    @classmethod
    def read(cls, source: TableLike, role: str) -> "Sheet":
        """`role` stands in for the file's name when the table comes from Python."""
        sheet = cls(read_table(source), role if isinstance(source, pd.DataFrame) else str(source))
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

    def numbers(self, name: str, advice: str = "") -> Floats:
        """NaN where the cell is empty."""
        codes, labels = self.levels(name)
        values = np.array([number(label) for label in labels])
        for level in np.flatnonzero(np.isnan(values)):
            if labels[level]:
                raise self.error(
                    f"{labels[level]!r} is not a number.{advice}", name, (codes == level).argmax()
                )
        return values[codes]

    def amounts(self, name: str) -> Floats:
        """Sums of money."""
        values = self.numbers(name, " Write it without a currency sign.")
        if len(bad := np.flatnonzero(~(values >= 0))):
            raise self.error("this needs a price of zero or more.", name, bad[0])
        return values


def merge_levels(codes: Rows, keys: list[str]) -> tuple[Rows, list[str]]:
    """Join the levels that share a key."""
    place = {key: i for i, key in enumerate(dict.fromkeys(keys))}
    return np.array([place[key] for key in keys], dtype=np.intp)[codes], list(place)
