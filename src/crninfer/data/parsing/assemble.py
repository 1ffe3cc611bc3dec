"""Courses from any number of tables, as one data set."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block
from crninfer.data.parsing.conditions import Logged, settle
from crninfer.data.parsing.measured import Course
from crninfer.data.parsing.numbers import convert
from crninfer.errors import InputError


class Part(NamedTuple):
    """A course, and what its runs can be named after."""

    block: Block
    course: Course
    file: str  # its name, without the folder
    sheet: str
    title: str


def _run_names(runs: list[tuple[Part, str]], source: str, notes: list[str]) -> list[str]:
    """A run goes by its label, else its title, sheet or file; by more of them where names would clash."""
    files = {part.file for part, _ in runs}
    stems = {file: Path(file).stem if len(files) > 1 else "" for file in files}
    sheets = Counter(file for file, _ in {(part.file, part.sheet) for part, _ in runs})
    paths = [
        [*filter(None, [stems[part.file], part.sheet * (sheets[part.file] > 1), part.title, label])]
        for part, label in runs
    ]
    names = [path[-1] if path else f"run{i + 1}" for i, path in enumerate(paths)]
    counts = Counter(names)
    species: dict[str, set[str]] = {}
    for i, (part, label) in enumerate(runs):
        if counts[names[i]] > 1:
            own = {column.name for column in part.course.measured}
            if label and not species.setdefault(label, own) & own:
                raise InputError(
                    f"{source}: run {label!r} is split by species over several tables. Join them."
                )
            notes.append(f"Kept apart the runs named {names[i]!r} in different tables.")
            names[i] = " ".join(paths[i])
    if len(set(names)) < len(names):
        raise InputError(f"{source}: two runs are named {Counter(names).most_common(1)[0][0]!r}. Rename one.")
    return names


def _to_unit(
    values: np.ndarray, name: str, unit: str | None, first: tuple[str, str | None], block: Block
) -> np.ndarray:
    converted = convert(values, unit, first[1])
    if converted is None:
        block.refuse(
            f"{name!r} is in {unit} and {first[0]!r} is in {first[1]}, which do not convert. Convert one, "
            "drop it with --ignore, or remove its unit to have it taken as written."
        )
    return converted


def assemble(parts: list[Part], source: str, notes: list[str]) -> Dataset:
    """Bring the parts to the same columns and units, and cut them into runs."""
    measured = [column for part in parts for column in part.course.measured]
    filled = [column for column in measured if not np.isnan(column.numbers.values).all()]
    index = {name: j for j, name in enumerate(dict.fromkeys(column.name for column in filled))}
    notes += [
        f"Skipped {column.name!r}, which has no values." for column in measured if column.name not in index
    ]
    first = next(((column.name, column.unit) for column in filled if column.unit), ("", None))
    first_time = next(
        ((f"time in {p.block.source}", p.course.time_unit) for p in parts if p.course.time_unit), ("", None)
    )
    limits.require_size(source, sum(len(part.course.times) for part in parts), len(index))
    notes += [
        f"Converted {c.name!r} from {c.unit} to {first[1]}." for c in filled if c.unit not in (None, first[1])
    ]
    notes += [f"Took {c.name!r}, which has no unit, as written." for c in filled if first[1] and not c.unit]

    runs, origins, logs, labels = [], [], [], []
    for part in parts:
        block, course = part.block, part.course
        times = _to_unit(course.times, "time", course.time_unit, first_time, block)
        if course.time_unit not in (None, first_time[1]):
            notes.append(f"Converted the times in {block.source} from {course.time_unit} to {first_time[1]}.")
        values, censored, sd = _arrays(part, index, first, notes)
        given = ~np.isnan(values).all(axis=1)
        order = np.lexsort((times, course.runs))
        cuts = np.flatnonzero(np.diff(course.runs[order])) + 1
        for rows in np.split(order, cuts):
            label, kept = course.names[course.runs[rows[0]]], rows[given[rows]]
            # A sheet that was never filled in holds its starting values and nothing else.
            if not kept.size or (kept.size < rows.size and not times[kept].any()):
                name = label or part.title or part.sheet or block.source
                notes.append(
                    f"Skipped the run {name!r}, which has no values{' after time 0' * bool(kept.size)}."
                )
                continue
            if kept.size < rows.size:
                count = rows.size - kept.size
                where = f"run {label!r}" if label else part.title or block.source
                notes.append(f"Skipped {count:,} row{'s' * (count > 1)} without values in {where}.")
            own_censored = censored[kept] if censored is not None and censored[kept].any() else None
            own_sd = sd[kept] if sd is not None and np.isfinite(sd[kept]).any() else None
            runs.append((times[kept], values[kept], own_censored, own_sd))
            origins.append((part, label))
            logs.append(Logged(times[rows], given[rows], [own.at(rows) for own in course.conditions]))
            labels.append({heading: own[course.runs[rows[0]]] for heading, own in course.labels.items()})
    if not runs:
        raise InputError(f"{source}: found no measured values. {' '.join(notes[:3])}".strip())
    limits.require_at_most(source, len(runs), limits.MAX_RUNS, "runs")
    names = _run_names(origins, source, notes)
    conditions, degrees = settle(source, dict(zip(names, logs)), first[1], notes)
    if both := index.keys() & conditions[0].keys():
        raise InputError(f"{source}: {min(both)!r} is both a species and a condition. Rename the species.")
    named = tuple(
        Run(name, *arrays, known, own, part.file)
        for name, arrays, (part, _), known, own in zip(names, runs, origins, conditions, labels)
    )
    return Dataset(tuple(index), named, first_time[1], first[1], source, tuple(dict.fromkeys(notes)), degrees)


def _arrays(
    part: Part, index: dict[str, int], first: tuple[str, str | None], notes: list[str]
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """A part's values, censoring and standard deviations, each [row, column]."""
    columns = [column for column in part.course.measured if column.name in index]
    if len({column.name for column in columns}) < len(columns):
        name = Counter(column.name for column in columns).most_common(1)[0][0]
        part.block.refuse(f"two columns are named {name!r}. Rename one, or drop it with --ignore.")
    shape = len(part.course.times), len(index)
    values = np.full(shape, np.nan)
    censored = np.zeros(shape, bool) if any(c.numbers.censored is not None for c in columns) else None
    sd = np.full(shape, np.nan) if any(c.numbers.sd is not None for c in columns) else None
    for name, unit, numbers in columns:
        values[:, index[name]] = _to_unit(numbers.values, name, unit, first, part.block)
        if censored is not None and numbers.censored is not None:
            censored[:, index[name]] = numbers.censored
        if sd is not None and numbers.sd is not None:
            usable = (numbers.sd > 0) & ~np.isnan(numbers.values)
            sd[usable, index[name]] = _to_unit(numbers.sd, name, unit, first, part.block)[usable]
            if (numbers.sd <= 0).any():
                notes.append(f"Took standard deviations of zero for {name!r} as not given.")
    return values, censored, sd
