"""A table of initial values, with a row for each run."""

import math
import re
from collections import Counter

import numpy as np

from crninfer.data.additions import VOLUME_NAME
from crninfer.data.additions_table import volume_unit
from crninfer.data.dataset import Dataset
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.headings import Heading, parse_heading
from crninfer.data.parsing.numbers import convert, require_numbers, scan
from crninfer.data.tables import TableLike, read_block
from crninfer.errors import nearest


def _block(source: TableLike) -> Block:
    return read_block(source, lambda text: parse_heading(text).role == "run")


def unit_of_volumes(source: TableLike) -> str:
    return next(filter(None, map(volume_unit, _block(source).headings)), "")


def read_initial_table(source: TableLike, dataset: Dataset) -> dict[str, dict[str, float | None]]:
    """Each run's initial values in the data's unit, and its volume as written. `?` gives None."""
    block = _block(source)
    if block.source == "data":
        block.source = "initial values"
    block.headings = [re.sub(r"^(\[.+\])_?[0₀]", r"\1", text) for text in block.headings]  # [A]₀
    headings = {
        j: block.heading(j)
        if volume_unit(text) is None or text in dataset.columns
        else Heading("species", VOLUME_NAME)
        for j, text in enumerate(block.headings)
    }
    naming = [j for role in ("run", "label") for j, heading in headings.items() if heading.role == role]
    if not naming:
        block.refuse("a table of initial values needs an 'experiment' column that names the runs.")
    rows = _rows(block, naming[0], dataset)

    table: dict[str, dict[str, float | None]] = {run: {} for run in rows}
    counts = Counter(heading.name for heading in headings.values() if heading.role == "species")
    target = dataset.unit
    for j, (role, name, unit) in headings.items():
        if role == "time" and np.nan_to_num(scan(block, j).values).any():
            block.refuse("initial values have no times of their own; use --start-time.", j)
        if role in ("key", "value", "unit"):
            block.refuse("give each species a column of its own, with any unit in its heading.", j)
        if role in ("temperature", "pH") and role not in dataset.conditions:
            _require_alike(block, j, rows)
        if role != "species" or (not name and (j == 0 or not any(block.text(j)))):
            continue
        if not name or counts[name] > 1:
            block.refuse("each column of values needs a name of its own.", j)
        cells = block.text(j) if block.columns[j].dtype == object else None
        numbers = scan(block, j, cells and ["" if cell == "?" else cell for cell in cells])
        target = target or unit
        values = convert(require_numbers(block, j, numbers, plain=True).values, unit, target)
        if values is None or (dataset.unit is None and unit not in (None, target)):
            wanted = dataset.unit or "no stated unit"
            block.refuse(f"cannot convert {unit}: the data are in {wanted}.", j)
        for run, row in rows.items():
            if cells and cells[row] == "?":
                table[run][name] = None
            elif not math.isnan(values[row]):
                table[run][name] = float(values[row])
    return table


def _require_alike(block: Block, column: int, rows: dict[str, int]) -> None:
    """Conditions are read from the data alone, so runs that differ only here would be fitted as if alike."""
    codes, levels = block.labels(column)
    if len({levels[codes[row]] for row in rows.values()} - {""}) > 1:
        name = block.heading(column).name
        block.refuse(f"the runs differ in {name!r}. Make it a column of the data, or drop it.", column)


def _rows(block: Block, column: int, dataset: Dataset) -> dict[str, int]:
    """The row of each run. Rows for other runs are a mistake, unless every run has its own."""
    codes, names = block.labels(column)
    rows: dict[str, int] = {}
    for row, code in enumerate(codes):
        if not names[code]:
            block.refuse("the row does not say which run it is for.", column, row)
        if rows.setdefault(names[code], row) != row:
            block.refuse(f"run {names[code]!r} has a row already.", column, row)
    known = dict.fromkeys(run.name for run in dataset.runs)
    lacking = [name for name in known if name not in rows]
    for name, row in rows.items():
        if lacking and name not in known:
            hint = nearest(name, lacking) or f" Run {lacking[0]!r} has no row."
            block.refuse(f"{dataset.source} has no run {name!r}.{hint}", column, row)
    return {name: rows[name] for name in known if name in rows}
