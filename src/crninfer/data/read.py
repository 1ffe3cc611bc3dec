"""The one way in for measurements."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset, Run
from crninfer.data.tables import read_table
from crninfer.files import PathLike

DataLike = Dataset | pd.DataFrame | PathLike | Sequence[PathLike]


def read_data(source: DataLike, ignore: Iterable[str] = ()) -> Dataset:
    if isinstance(source, Dataset):
        return source
    frame = read_table(source)  # type: ignore[arg-type]
    columns = tuple(name for name in frame if name not in ("time", "experiment", *ignore))
    labels = frame["experiment"] if "experiment" in frame else ["run1"] * len(frame)
    names = np.array([str(label).removesuffix(".0") for label in labels])
    times, values = frame["time"].to_numpy(float), frame[list(columns)].to_numpy(float)
    order = np.argsort(times, kind="stable")
    rows = {str(name): order[names[order] == name] for name in dict.fromkeys(names)}
    runs = tuple(Run(name, times[row], values[row]) for name, row in rows.items())
    return Dataset(columns, runs, source="data" if source is frame else str(source))


def describe(dataset: Dataset) -> str:
    return f"Read {len(dataset.runs)} runs of {', '.join(dataset.columns)} from {dataset.source}."
