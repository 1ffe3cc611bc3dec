"""Plain tables in, and a data set back out as one."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.column_runs import may_be_run
from crninfer.data.parsing.conditions import MAYBE_TEMPERATURE
from crninfer.data.parsing.counters import may_count
from crninfer.data.parsing.headings import parse_heading, time_rank
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.opening import open_table
from crninfer.data.parsing.plain import find_table
from crninfer.errors import InputError
from crninfer.files import PathLike

type TableLike = PathLike | pd.DataFrame


def read_block(source: TableLike, is_heading: Callable[[str], bool] | None = None) -> Block:
    """The one table in a file. Of several sheets, that is the only one with numbers."""
    opened = open_table(source)
    if isinstance(opened, Block):
        return opened
    blocks = [block for sheet in opened if (block := find_table(sheet, is_heading) or find_table(sheet))]
    if len(blocks) > 1:
        blocks = [
            b for b in blocks if any(np.isfinite(scan(b, j).values).any() for j in range(len(b.columns)))
        ]
    if len(blocks) > 1:
        names = " and ".join(block.source.removeprefix(f"{source}, ") for block in blocks)
        raise InputError(f"{source}: {names} each hold a table. Save the one you mean in a file of its own.")
    if not blocks:
        raise InputError(f"{source}: found no table with a row of headings and rows under it.")
    return blocks[0]


def read_table(source: TableLike) -> pd.DataFrame:
    """Any user's table: numeric columns as floats, the others as text, and NaN for empty cells."""
    if isinstance(source, pd.DataFrame):
        return source
    block = read_block(source)
    counts = Counter(block.headings)
    columns = {}
    for j, heading in enumerate(block.headings):
        if heading and counts[heading] > 1:
            block.refuse(f"two columns are named {heading!r}.")
        numbers, cells = scan(block, j), block.text(j)
        # Words alone are labels, even those such as `none` that elsewhere mean a missing number.
        words = any(cells) and np.isnan(numbers.values).all() and "none" in map(str.lower, cells)
        if not heading:
            if j and np.isfinite(numbers.values).any():
                row = int(np.isfinite(numbers.values).argmax())
                block.refuse_unheaded(j, row)
            if not any(cells) or (np.diff(numbers.values) == 1).all():
                continue
        text = words or numbers.unread or numbers.censored is not None or numbers.sd is not None
        columns[heading or f"column {j + 1}"] = [cell or np.nan for cell in cells] if text else numbers.values
    return pd.DataFrame(columns)


def _species_heading(name: str, suffix: str, unit: str | None) -> str:
    readings = parse_heading(name), parse_heading(name + suffix)
    plain = readings == (("species", name, None), ("species", name, unit)) and time_rank(name) < 2
    return name if plain else f"[{name}]"


def to_frame(dataset: Dataset) -> pd.DataFrame:
    """The data in wide form, which `read_data` reads back the same if told the named conditions."""
    runs = dataset.runs
    unit = f" ({dataset.unit})" if dataset.unit else ""
    columns = {
        "experiment": np.repeat([run.name for run in runs], [len(run.times) for run in runs]),
        f"time ({dataset.time_unit})" if dataset.time_unit else "time": np.concatenate(
            [r.times for r in runs]
        ),
    }
    sizes = [len(run.times) for run in runs]
    for heading in dict.fromkeys(heading for run in runs for heading in run.labels):
        columns.setdefault(heading, np.repeat([run.labels.get(heading, "") for run in runs], sizes))
    for name in dataset.conditions:
        degrees = (
            f" ({dataset.temperature_unit})" if name == "temperature" and dataset.temperature_unit else ""
        )
        heading = name + degrees if name in ("temperature", "pH") else _species_heading(name, "", None)
        columns[heading] = dataset.condition_values(name)
    values = np.concatenate([run.values for run in runs])
    censored = np.concatenate(
        [np.zeros(r.values.shape, bool) if r.censored is None else r.censored for r in runs]
    )
    sd = np.concatenate([np.full(run.values.shape, np.nan) if run.sd is None else run.sd for run in runs])
    for j, name in enumerate(dataset.columns):
        heading = _species_heading(name, unit, dataset.unit)
        if may_count(name, values[:, j]) or MAYBE_TEMPERATURE.fullmatch(name) or may_be_run(name):
            heading = f"[{name}]"
        columns[heading + unit] = values[:, j]
        if censored[:, j].any():
            cells = columns[heading + unit] = values[:, j].astype(object)
            cells[censored[:, j]] = [f"<{limit!r}" for limit in cells[censored[:, j]]]
        if np.isfinite(sd[:, j]).any():
            columns[f"[{name}] sd"] = sd[:, j]
    return pd.DataFrame(columns)
