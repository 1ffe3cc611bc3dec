"""A table of additions in which a cell may be a formula of names that the plan chooses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from crninfer.data.additions import VOLUME_NAME, Additions
from crninfer.data.additions_table import AdditionsLike, additions_block, additions_in, column_role
from crninfer.data.dataset import Dataset
from crninfer.errors import InputError
from crninfer.network.expressions import Expression, names, parse
from crninfer.ode.formulas import Formulas

_FIELDS = ("time", "until", VOLUME_NAME)
# What stands in for a formula while the table is read. Any other column takes 1.
_STAND_INS = {"time": "0", "until": ""}


@dataclass(frozen=True, eq=False)
class Dosing:
    written: Additions  # with stand-ins for the formulas
    cells: Mapping[tuple[int, int], Expression]  # by row and column of `table_of`

    @cached_property
    def names(self) -> list[str]:
        return names(*self.cells.values())

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas([*self.cells.values()])

    def at(self, values: Mapping[str, float]) -> Additions:
        """A feed that would end before it begins is made at once."""
        table = table_of(self.written)
        if self.cells:
            table[tuple(zip(*self.cells))] = self._formulas.values(values)[0]
        time, until, volume = table[:, : len(_FIELDS)].T
        amounts = table[:, len(_FIELDS) :]
        if not (np.isfinite(amounts).all() and (amounts >= 0).all() and (time >= 0).all()):
            raise InputError("additions: within the ranges, a time or a concentration falls below zero.")
        start = values.get(VOLUME_NAME, self.written.start_volume)
        return Additions(self.written.species, time, np.fmax(until, time), volume, amounts, start)


def table_of(additions: Additions) -> np.ndarray:
    """[row, time, until, volume and then each species], where a row that is made at once has no `until`."""
    until = np.where(additions.until > additions.time, additions.until, np.nan)
    return np.column_stack([additions.time, until, additions.volume, additions.amounts])


def frame_of(additions: Additions) -> pd.DataFrame:
    """As `--additions` reads it, in the data's units. A row with a volume of zero does nothing."""
    rows = table_of(additions)[additions.volume != 0]
    return pd.DataFrame(rows, columns=[*_FIELDS, *additions.species]).dropna(axis=1, thresh=min(len(rows), 1))


def volumes_at(additions: Additions, times: np.ndarray) -> np.ndarray:
    """[time] Of the vessel, just before anything that is added at that moment."""
    since, length = times[:, None] - additions.time, additions.until - additions.time
    return additions.start_volume + _made(since, length) @ np.nan_to_num(additions.volume)


def amounts_by(additions: Additions, times: np.ndarray) -> np.ndarray:
    """[time, its species] What has been added so far, as concentration times volume."""
    sizes = np.where(np.isnan(additions.volume), volumes_at(additions, additions.time), additions.volume)
    made = _made(times[:, None] - additions.time, additions.until - additions.time)
    return made @ (additions.amounts * sizes.clip(min=0)[:, None])


def _made(since: np.ndarray, length: np.ndarray) -> np.ndarray:
    """[time, row] The share of each that is in."""
    return np.where(length > 0, (since / np.where(length > 0, length, 1.0)).clip(0, 1), since > 0)


def remaining(additions: Additions, start: float) -> Additions | None:
    """What is still to be added at `start`, on a clock that starts then."""
    moment = np.array([start])
    left = 1 - _made(moment[:, None] - additions.time, additions.until - additions.time)[0]
    if not (rows := left > 0).any():
        return None
    time, until = ((each[rows] - start).clip(min=0) for each in (additions.time, additions.until))
    amounts = additions.amounts * np.where(np.isnan(additions.volume), left, 1.0)[:, None]
    volume, vessel = additions.volume * left, float(volumes_at(additions, moment)[0])
    return Additions(additions.species, time, until, volume[rows], amounts[rows], vessel)


def dosing_of(
    source: AdditionsLike, data: Dataset, species: Sequence[str], free: Collection[str], volume: float | None
) -> Dosing | None:
    """`free` are the names that have a range. Formulas are in the data's units, whatever the headings say."""
    if source is None or isinstance(source, Additions):
        return None if source is None else Dosing(source.begun(0.0), {})
    block, found = additions_block(source), {}
    for j in range(len(block.headings)):
        if block.columns[j].dtype != object or (role := column_role(block, j)) is None:
            continue
        texts = block.text(j)
        formulas = {row: formula for row, text in enumerate(texts) if (formula := _formula(text)) is not None}
        for row, formula in formulas.items():
            for name in (name for name in names(formula) if name not in free):
                block.refuse(f"{name!r} has no range; give one, as '{name}=0:1'.", j, row)
            found[row, role], texts[row] = formula, _STAND_INS.get(role, "1")
        if formulas:
            block.columns[j] = np.array(texts, object)
    if volume is None and any(column_role(block, j) == VOLUME_NAME for j in range(len(block.headings))):
        block.refuse(f"volumes are added, so give the starting one among the ranges, as '{VOLUME_NAME}=10'.")
    written = additions_in(block, {"": None if volume is None else (volume, "")}, data.time_unit, data.unit)
    if not written:
        return None
    written[""].begun(0.0).stages(species, 0.0)  # which refuses what is no species
    columns = [*_FIELDS, *written[""].species]
    return Dosing(written[""], {(row, columns.index(role)): each for (row, role), each in found.items()})


def _formula(text: str) -> Expression | None:
    """None for what the table's own reader should judge, such as `5 min`."""
    try:
        formula = parse(text)
    except ValueError:
        return None
    return formula if names(formula) else None
