"""A block is one table: headings over columns of cells, which knows where each cell came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.headings import Heading, parse_heading
from crninfer.data.parsing.sheets import spell
from crninfer.errors import InputError


@dataclass(eq=False)
class Block:
    source: str  # what messages call it
    headings: list[str]
    columns: list[np.ndarray]  # [column][row]; each of floats, or of text
    lines: Sequence[object] | pd.Index  # [row]
    separator: str = ""  # of a text file
    units: dict[int, str] = field(default_factory=dict)  # from a row of their own
    titles: list[str] = field(default_factory=list)  # the lines above it, nearest first

    def __len__(self) -> int:
        return len(self.lines)

    def heading(self, column: int) -> Heading:
        text = self.headings[column]
        with_unit = parse_heading(f"{text} ({self.units[column]})") if column in self.units else None
        return with_unit if with_unit and with_unit.unit else parse_heading(text)

    def refuse(self, cause: str, column: int | None = None, row: int | None = None) -> NoReturn:
        place = [self.source]
        if row is not None:
            place.append(f"{'line' if self.separator else 'row'} {self.lines[row]}")
        if column is not None:
            place.append(f"column {repr(self.headings[column]) if self.headings[column] else column + 1}")
        raise InputError(f"{', '.join(place)}: {cause}")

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
    named = [(spell(name), series) for name, series in frame.items()]
    timed = frame.index.dtype.kind in "mM"
    for level, name in reversed(list(enumerate(frame.index.names))):
        if (name is not None or timed) and name not in frame.columns:
            named.insert(0, (spell(name or "time"), frame.index.get_level_values(level).to_series()))
    return Block(source, [name for name, _ in named], [_cells(series) for _, series in named], frame.index)


def _cells(series: pd.Series) -> np.ndarray:
    if series.dtype.kind in "fiu":
        return series.to_numpy(float, na_value=np.nan)
    codes, cells = pd.factorize(series.to_numpy(object))
    return np.array([*map(spell, cells), ""], object)[codes]
