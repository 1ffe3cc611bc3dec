"""The one way in for measurements."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset, Run
from crninfer.data.parsing.assemble import Part, assemble
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.course import read_course
from crninfer.data.parsing.layout import find_courses, open_table
from crninfer.errors import InputError, nearest
from crninfer.files import PathLike

DataLike: TypeAlias = Dataset | pd.DataFrame | PathLike | Sequence[PathLike | pd.DataFrame]


def read_data(source: DataLike, ignore: Iterable[str] = ()) -> Dataset:
    """Measurements from a file, several files or a frame, without the columns named in `ignore`."""
    ignore = [ignore] if isinstance(ignore, str) else list(ignore)
    if isinstance(source, Dataset):
        return _without(source, ignore)
    tables = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    paths = [str(table) for table in tables if not isinstance(table, pd.DataFrame)]
    label = ", ".join(paths) or "data"
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError(f"{label}: the same file is given twice.")
    notes: list[str] = []
    parts = [part for table in tables for part in _parts(table, ignore, notes)]
    for name in ignore:
        if not any(name in part.course.ignored for part in parts):
            known = [column.name for part in parts for column in part.course.measured]
            raise InputError(f"{label}: there is no column {name!r} to ignore.{nearest(name, known)}")
        notes.append(f"Ignored {name!r}.")
    return assemble(parts, label, notes)


def describe(dataset: Dataset) -> str:
    """What was read and what was skipped, in a few lines."""

    def listed(names: Sequence[str]) -> str:
        return ", ".join(names[:12]) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")

    runs = dataset.runs
    start, end = min(run.times[0] for run in runs), max(run.times[-1] for run in runs)
    censored = sum(int(run.censored.sum()) for run in runs if run.censored is not None)
    with_sd = sum(int(np.isfinite(run.sd).sum()) for run in runs if run.sd is not None)
    extras = [
        f", {count:,} {what}" for count, what in [(censored, "censored"), (with_sd, "with an sd")] if count
    ]
    lines = [
        f"Read {dataset.source}: {dataset.n_values:,} values{''.join(extras)}.",
        f"{len(runs):,} run{'s' * (len(runs) > 1)}: {listed([run.name for run in runs])}",
        f"{len(dataset.columns):,} species ({dataset.unit or 'no unit'}): {listed(dataset.columns)}",
        f"Time from {start:g} to {end:g} {dataset.time_unit or '(no unit)'}",
        *dataset.notes[:20],
    ]
    if len(dataset.notes) > 20:
        lines.append(f"And {len(dataset.notes) - 20:,} more notes.")
    return "\n  ".join(lines)


def _without(dataset: Dataset, ignore: list[str]) -> Dataset:
    keep = [j for j, name in enumerate(dataset.columns) if name not in ignore]
    if len(keep) == len(dataset.columns):
        return dataset
    if not keep:
        raise InputError(f"{dataset.source}: every column is ignored.")
    runs = tuple(
        Run(
            run.name,
            run.times,
            run.values[:, keep],
            *(x if x is None else x[:, keep] for x in (run.censored, run.sd)),
        )
        for run in dataset.runs
    )
    notes = [f"Ignored {name!r}." for name in ignore if name in dataset.columns]
    columns = tuple(dataset.columns[j] for j in keep)
    return replace(dataset, columns=columns, runs=runs, notes=(*dataset.notes, *notes))


def _parts(table: PathLike | pd.DataFrame, ignore: list[str], notes: list[str]) -> list[Part]:
    opened = open_table(table)
    file, source = ("", "data") if isinstance(table, pd.DataFrame) else (Path(table).stem, str(table))
    sheets = (
        [("", [opened])] if isinstance(opened, Block) else [(s.name, find_courses(s, notes)) for s in opened]
    )
    parts, timed = [], False
    for sheet, blocks in sheets:
        courses = [(block, course) for block in blocks if (course := read_course(block, ignore, notes))]
        timed |= bool(courses)
        if sheet and not courses:
            notes.append(f"Skipped the sheet {sheet!r}, which is hidden or holds no time course.")
        titles = _titles([block for block, _ in courses])
        parts += [Part(block, course, file, sheet, title) for (block, course), title in zip(courses, titles)]
    if not timed:
        raise InputError(
            f"{source}: found no time course. It needs a heading such as 'time' or 'Time (min)' beside "
            "those of the species, and rows of numbers under them."
        )
    return parts


def _titles(blocks: list[Block]) -> list[str]:
    """For stacked blocks, the nearest line above each that tells them all apart; else numbers."""
    if len(blocks) == 1:
        return [""]
    for titles in zip(*(block.titles for block in blocks)):
        if len(set(titles)) == len(blocks) and all(titles):
            return list(titles)
    return [f"run{i + 1}" for i in range(len(blocks))]
