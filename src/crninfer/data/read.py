"""The one way in for measurements."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset
from crninfer.data.parsing.assemble import Part, assemble
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.choices import Choices
from crninfer.data.parsing.conditions import Condition, Logged, settle
from crninfer.data.parsing.course import read_course
from crninfer.data.parsing.headings import Heading
from crninfer.data.parsing.opening import open_table
from crninfer.data.parsing.search import find_blocks
from crninfer.data.parsing.spread import spread
from crninfer.data.parsing.workbooks import without_hidden
from crninfer.errors import InputError, nearest
from crninfer.files import PathLike

type DataLike = Dataset | pd.DataFrame | PathLike | Sequence[PathLike | pd.DataFrame]


def read_data(
    source: DataLike,
    ignore: Iterable[str] = (),
    *,
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
) -> Dataset:
    """Measurements from a file, several files or a frame, without the columns named in `ignore`.

    `time`, `run`, `species` (the names in a long table) and `condition` give columns by heading, or by
    position from 1. docs/input-formats.md describes the layouts.
    """
    given = {"ignore": ignore, "time": time, "run": run, "species": species, "condition": condition}
    choices = Choices({option: _names(names) for option, names in given.items()})
    if isinstance(source, Dataset):
        if (time, run, species) != (None, None, None):
            raise InputError(
                f"{source.source} has been read already; give time, run and species to read_data."
            )
        return _without(_as_conditions(source, choices.names["condition"]), choices.names["ignore"])
    tables = [source] if isinstance(source, str | os.PathLike | pd.DataFrame) else list(source)
    paths = [str(table) for table in tables if not isinstance(table, pd.DataFrame)]
    label = ", ".join(paths) or "data"
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError(f"{label}: the same file is given twice.")
    notes: list[str] = []
    parts = [part for table in tables for part in _parts(table, choices, notes)]
    choices.require_found(label)
    return assemble(parts, label, notes + [f"Ignored {name!r}." for name in choices.names["ignore"]])


def _names(names: Iterable[str] | int | None) -> list[str]:
    if names is None:
        return []
    return [
        str(name)
        for name in ([names] if isinstance(names, str) or not isinstance(names, Iterable) else names)
    ]


def _without(dataset: Dataset, ignore: list[str]) -> Dataset:
    notes = [f"Ignored {name!r}." for name in ignore if name in (*dataset.columns, *dataset.conditions)]
    return replace(_drop(dataset, ignore), notes=(*dataset.notes, *notes)) if notes else dataset


def _drop(dataset: Dataset, names: list[str]) -> Dataset:
    rest = dataset.without(names)
    if not rest.columns:
        raise InputError(f"{dataset.source}: no measured column is left.")
    runs = tuple(
        replace(run, conditions={name: x for name, x in run.conditions.items() if name not in names})
        for run in rest.runs
    )
    degrees = dataset.temperature_unit if "temperature" in runs[0].conditions else None
    loadings = tuple(name for name in rest.loadings if name not in names)
    return replace(rest, runs=runs, temperature_unit=degrees, loadings=loadings)


def _as_conditions(dataset: Dataset, names: list[str]) -> Dataset:
    """The data with these measured columns as known inputs."""
    names = [name for name in names if name not in dataset.conditions]
    if not names:
        return dataset
    for name in names:
        if name not in dataset.columns:
            hint = nearest(name, dataset.columns)
            raise InputError(f"{dataset.source}: there is no column {name!r} for --condition.{hint}")
    heads = {dataset.columns.index(name): Heading("condition", name) for name in names}
    logs = {
        run.name: Logged(
            run.times,
            np.ones(len(run.times), bool),
            [Condition(head, run.measured[:, j]) for j, head in heads.items()],
        )
        for run in dataset.runs
    }
    notes, rest = list(dataset.notes), _drop(dataset, names)
    added = settle(dataset.source, logs, None, notes)[0]
    return replace(rest.with_conditions(added), notes=tuple(notes))


def _parts(table: PathLike | pd.DataFrame, choices: Choices, notes: list[str]) -> list[Part]:
    opened = open_table(table)
    if not isinstance(opened, Block):
        opened = [without_hidden(sheet, notes) for sheet in opened]
    file = "" if isinstance(table, pd.DataFrame) else Path(table).name
    parts = []
    for sheet, blocks in find_blocks(opened, choices, notes):
        if not blocks:
            notes.append(f"Skipped the sheet {sheet!r}, which is hidden or holds no time course.")
        for block, title in zip(blocks, _titles(blocks)):
            if not block.times():
                block.refuse("no column is left for the time. Name one with --time.")
            for own in spread(block, choices, notes):
                choices.mark(own, ["ignore", "condition"], positions=False)
                if not choices.takes("ignore", own.name):
                    parts.append(
                        Part(
                            own, read_course(own, choices, notes), file, sheet, f"{title} {own.name}".strip()
                        )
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
