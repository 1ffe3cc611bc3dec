"""The measurement table as runs and columns. Raises ValueError with the cause.

A run is a condition, with the rests before it; a steady state is a sample at time 0 after one more rest.
A column is an observable, or one of several if a run measures it with different parameters.
"""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from petab.v1 import split_parameter_replacement_list

from crninfer.data.dataset import Dataset, Run
from crninfer.petab.files import option

Setting = tuple[tuple[float | str, ...], tuple[float | str, ...]]
"""What stands for an observable's placeholders, and for those of its noise."""

AT_REST = "at rest"  # ends the history of a steady state; no id can be spelt so
TRANSFORMS = {"lin": None, "log": "ln", "log10": "log10"}


class Column(NamedTuple):
    observable: str
    transform: str | None  # the function that was applied to its values
    settings: dict[int, Setting]  # by run


class Layout(NamedTuple):
    data: Dataset
    histories: list[tuple[str, ...]]  # [run] the conditions at which it rests, and last its own
    columns: list[Column]
    order: np.ndarray  # [row of the table] its place among the samples
    stretch: float  # as in `Stated`


def _history(row: dict[str, Any]) -> tuple[str, ...]:
    conditions = option(row, "preequilibrationConditionId"), option(row, "simulationConditionId")
    return *filter(None, conditions), *[AT_REST] * (row["time"] == math.inf)


def _run_name(history: tuple[str, ...], histories: list[tuple[str, ...]]) -> str:
    """It names a rest only where that tells runs apart."""

    def own(each: tuple[str, ...]) -> tuple[str, ...]:
        return each[-1 - (each[-1] == AT_REST) :]

    before = history[: -len(own(history))] * ([*map(own, histories)].count(own(history)) > 1)
    return " after ".join([" ".join(own(history)), *before])


def lay_out(table: pd.DataFrame, observables: pd.DataFrame, source: str) -> Layout:
    runs: dict[tuple[str, ...], int] = {}
    variants: dict[tuple[int, str], dict[Setting, int]] = {}
    columns: dict[tuple[str, int], Column] = {}
    repeats: Counter[tuple] = Counter()
    described, entries, stretch = observables.to_dict("index"), [], 0.0
    for line, row in enumerate(table.to_dict("records"), start=1):
        key, sd = row["observableId"], math.nan
        row["time"], value = float(row["time"]), float(row["measurement"])
        if key not in described:
            raise ValueError(f"measurement {line} is of {key}, which is not in the observable table")
        if not (row["time"] >= 0 and math.isfinite(value)):
            raise ValueError(f"measurement {line} needs a time of zero or more, and a finite value")
        if (kind := option(described[key], "observableTransformation", "lin")) not in TRANSFORMS:
            raise ValueError(f"{key} has the unknown transformation {kind}")
        if TRANSFORMS[kind]:
            if value <= 0:
                raise ValueError(f"measurement {line} is {value:g}, which has no logarithm")
            base = math.log(10) if kind == "log10" else 1.0
            stretch, value = stretch - math.log(value * base), math.log(value) / base
        signal, noise = (
            tuple(split_parameter_replacement_list(row.get(f"{part}Parameters")))
            for part in ("observable", "noise")
        )
        if (
            str(described[key]["noiseFormula"]).strip() == f"noiseParameter1_{key}"
            and noise
            and not isinstance(noise[0], str)
        ):
            sd, noise = float(noise[0]), (1.0,)  # a number of its own for each value is an ordinary sd
            if not 0 < sd < math.inf:
                raise ValueError(f"measurement {line} has the standard deviation {sd:g}")
        run = runs.setdefault(_history(row), len(runs))
        known = variants.setdefault((run, key), {})
        column = key, known.setdefault((signal, noise), len(known))
        columns.setdefault(column, Column(key, TRANSFORMS[kind], {})).settings[run] = signal, noise
        time = row["time"] if row["time"] < math.inf else 0.0
        repeats[run, time, column] += 1
        entries.append((run, time, repeats[run, time, column], column, value, sd))
    if not entries:
        raise ValueError("there are no measurements")
    place = {column: c for c, column in enumerate(columns)}
    numbers = np.array([(*entry[:3], place[entry[3]], *entry[4:]) for entry in entries])
    made = []
    for history, r in runs.items():
        own = numbers[numbers[:, 0] == r]
        moments, rows = np.unique(own[:, 1:3], axis=0, return_inverse=True)
        values, sds = np.full((2, len(moments), len(columns)), np.nan)
        values[rows, own[:, 3].astype(int)], sds[rows, own[:, 3].astype(int)] = own[:, 4:].T
        made.append(
            Run(
                _run_name(history, [*runs]), moments[:, 0], values, sd=sds if np.isfinite(sds).any() else None
            )
        )
    names = tuple(
        (f"{column.transform}({key})" if column.transform else key) + f" ({variant + 1})" * (variant > 0)
        for (key, variant), column in columns.items()
    )
    order = np.argsort(np.lexsort(numbers[:, 3::-1].T))
    return Layout(Dataset(names, tuple(made), source=source), [*runs], [*columns.values()], order, stretch)
